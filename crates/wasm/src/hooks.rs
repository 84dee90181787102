//! Each of the broker's hooks calls the export of the same name.

use ferrymq_plugin::{
    Connection, Consumer, Destination, Failure, Hooks, Message, Plugin, Queue, Refusal, Session,
};

use crate::Module;
use crate::abi::{HOOKS, Hook};
use crate::fields::{Scene, Shown};

impl Module {
    /// Of what has already happened.
    fn tell(&self, hook: Hook, scene: Scene) -> Result<(), Failure> {
        self.call(hook, scene).map_err(|refusal| match refusal.is_failure() {
            true => Failure::new(refusal.reason()),
            false => {
                Failure::new(format!("`{}` comes too late to refuse: {refusal}", hook.export()))
            }
        })
    }
}

impl<'a> Scene<'a> {
    fn of_connection(connection: &'a Connection) -> Self {
        Self { connection: Some(connection), ..Self::default() }
    }

    fn of_session(session: &'a Session) -> Self {
        Self { session: Some(session), ..Self::default() }
    }

    fn of_consumer(consumer: &'a Consumer) -> Self {
        Self { consumer: Some(consumer), ..Self::default() }
    }

    fn of_destination(destination: &'a Destination) -> Self {
        Self { destination: Some(destination), ..Self::default() }
    }

    fn of_message(message: &'a Message) -> Self {
        Self { message: Some(Shown::Fixed(message)), ..Self::default() }
    }
}

impl Plugin for Module {
    fn name(&self) -> &str {
        &self.settings.name
    }

    fn hooks(&self) -> Hooks {
        let exported = HOOKS.iter().zip(self.exports).filter(|(_, is_exported)| *is_exported);
        exported.filter_map(|((_, group), _)| *group).fold(Hooks::default(), |all, it| all | it)
    }

    fn connection_opening(&self, connection: &Connection) -> Result<(), Refusal> {
        self.call(Hook::ConnectionOpening, Scene::of_connection(connection))
    }

    fn connection_closed(&self, connection: &Connection) -> Result<(), Failure> {
        self.tell(Hook::ConnectionClosed, Scene::of_connection(connection))
    }

    fn session_opening(&self, session: &Session) -> Result<(), Refusal> {
        self.call(Hook::SessionOpening, Scene::of_session(session))
    }

    fn session_closed(&self, session: &Session) -> Result<(), Failure> {
        self.tell(Hook::SessionClosed, Scene::of_session(session))
    }

    fn consumer_opening(&self, consumer: &Consumer) -> Result<(), Refusal> {
        self.call(Hook::ConsumerOpening, Scene::of_consumer(consumer))
    }

    fn consumer_closed(&self, consumer: &Consumer) -> Result<(), Failure> {
        self.tell(Hook::ConsumerClosed, Scene::of_consumer(consumer))
    }

    fn destination_creating(
        &self,
        creator: &Connection,
        destination: &Destination,
    ) -> Result<(), Refusal> {
        let scene = Scene { connection: Some(creator), ..Scene::of_destination(destination) };
        self.call(Hook::DestinationCreating, scene)
    }

    fn destination_created(&self, destination: &Destination) -> Result<(), Failure> {
        self.tell(Hook::DestinationCreated, Scene::of_destination(destination))
    }

    fn destination_removed(&self, destination: &Destination) -> Result<(), Failure> {
        self.tell(Hook::DestinationRemoved, Scene::of_destination(destination))
    }

    fn message_sending(&self, sender: &Connection, message: &mut Message) -> Result<(), Refusal> {
        let message = Some(Shown::Changeable(message));
        self.call(Hook::MessageSending, Scene { message, ..Scene::of_connection(sender) })
    }

    fn message_routed(&self, message: &Message, queues: &[Queue]) -> Result<(), Failure> {
        self.tell(Hook::MessageRouted, Scene { queues, ..Scene::of_message(message) })
    }

    fn message_delivered(&self, message: &Message, consumer: &Consumer) -> Result<(), Failure> {
        let scene = Scene { consumer: Some(consumer), ..Scene::of_message(message) };
        self.tell(Hook::MessageDelivered, scene)
    }

    fn message_acknowledged(
        &self,
        message: &Message,
        consumer: Option<&Consumer>,
    ) -> Result<(), Failure> {
        self.tell(Hook::MessageAcknowledged, Scene { consumer, ..Scene::of_message(message) })
    }

    fn message_expired(&self, message: &Message) -> Result<(), Failure> {
        self.tell(Hook::MessageExpired, Scene::of_message(message))
    }
}
