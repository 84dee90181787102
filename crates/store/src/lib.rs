mod settings;
pub use settings::JournalSettings;
