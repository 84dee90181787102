mod settings;
pub use settings::WireSettings;
