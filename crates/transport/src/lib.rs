mod settings;
pub use settings::ListenerSettings;
