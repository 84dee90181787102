//! The arguments that say where a broker's settings come from.

use std::path::PathBuf;

use ferrymq::Builder;
use ferrymq_config::{Examination, Overrides};

use crate::Outcome;
use crate::instance::Instance;

#[derive(clap::Args)]
pub struct Source {
    /// Like --config, and also xbean:FILE, xml:FILE, or the directory of an ActiveMQ or an instance.
    #[arg(value_name = "SOURCE")]
    source: Option<PathBuf>,
    /// A ferrymq.toml, activemq.xml, broker.xml or bootstrap.xml. Without one, the defaults hold.
    #[arg(long, value_name = "FILE", conflicts_with = "source")]
    pub config: Option<PathBuf>,
    /// Where to store messages, whatever the file says. [default: data]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Where to serve the console and the API, whatever the file says. [default: 127.0.0.1:8161]
    #[arg(long, value_name = "HOST:PORT|off")]
    admin: Option<String>,
    /// Defines ${NAME} for an XML file, as Java's -D does.
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = property)]
    properties: Vec<(String, String)>,
    #[arg(from_global)]
    instance: Option<PathBuf>,
}

impl Source {
    pub fn of(config: Option<PathBuf>, data: Option<PathBuf>, instance: Option<PathBuf>) -> Self {
        Self { source: None, config, data, admin: None, properties: Vec::new(), instance }
    }

    /// Finds the instance, and takes its configuration unless another is named.
    pub fn enter_instance(&mut self) -> Outcome<Option<Instance>> {
        let directory = self.instance.take();
        let directory = directory.or_else(|| self.source.take_if(|it| Instance::is_one(it)));
        let Some(instance) = directory.as_deref().map(Instance::at).transpose()? else {
            return Ok(None);
        };
        if self.source.is_none() && self.config.is_none() {
            self.config = Some(instance.enter(&mut self.data)?);
            self.properties.splice(..0, instance.properties());
        }
        Ok(Some(instance))
    }

    pub fn file(&self) -> Option<PathBuf> {
        let variable = || std::env::var_os("FERRYMQ_CONFIG").filter(|it| !it.is_empty());
        self.source
            .clone()
            .or_else(|| self.config.clone())
            .or_else(|| variable().map(PathBuf::from))
    }

    pub fn builder(&self) -> Builder {
        let mut builder = self.file().map_or_else(Builder::default, Builder::from_file);
        builder = self.data.iter().fold(builder, Builder::data_directory);
        builder = self.admin.iter().fold(builder, Builder::admin);
        builder =
            self.properties.iter().fold(builder, |it, (name, value)| it.property(name, value));
        builder.default_ports().environment_settings(true)
    }

    /// Reads what [`builder`](Self::builder) would.
    pub fn examine(mut self) -> Outcome<Examination> {
        self.enter_instance()?;
        let admin = self.admin.as_deref().map(str::parse).transpose();
        let overrides = Overrides {
            data: self.data.clone(),
            admin: admin
                .map_err(|cause| format!("the admin port's address is not valid: {cause}"))?,
            properties: self.properties.clone(),
            variables: ferrymq_config::setting_variables(),
            ..Overrides::default()
        };
        Ok(ferrymq_config::examine(self.file().as_deref(), &overrides))
    }
}

/// As in Java, a name alone has an empty value.
fn property(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=').unwrap_or((text, "")) {
        ("", _) => Err("it has no name; write -DNAME=VALUE"),
        (name, value) => Ok((name.to_owned(), value.to_owned())),
    }
}
