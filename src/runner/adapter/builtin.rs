//! The built-in engine, which speaks in frames already.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Adapter, Launch, Message, Place, Reaction, Start};
use crate::engine::Image;
use crate::link::{Frame, Model};
use crate::provider::{Api, Capabilities};
use crate::runner::builtin::{Heard, Order, Prompt, Startup};
use crate::runner::wire::Wire;

#[derive(Default)]
pub struct Builtin {
    api: Option<Api>,
    capabilities: Capabilities,
}

impl Adapter for Builtin {
    fn launch(&mut self, place: &Place, start: &Start<'_>) -> Launch {
        (self.api, self.capabilities) = (start.api, start.capabilities);
        let servers =
            start.servers.iter().map(|server| (server.name.clone(), (server.command.clone(), server.args.clone())));
        let startup = Startup {
            workspace: place.workspace.clone(),
            home: place.home.clone(),
            relay_url: place.relay_url.clone(),
            servers: servers.collect(),
            setup: start.engine.cloned(),
        };
        Launch { greeting: vec![json!(Order::Start(startup.into()))], ..Launch::default() }
    }

    /// The engine finds its state by itself, since a home folder has one conversation.
    fn conversation(&self) -> Option<String> {
        None
    }

    fn adopt(&mut self, _conversation: String) {}

    fn switches_model(&self) -> bool {
        true
    }

    fn is_starting(&self) -> bool {
        false
    }

    fn prompt(&mut self, model: &str, Message { text, images, earlier, reply }: Message) -> Vec<Value> {
        let images = images
            .iter()
            .map(|image| Image { media_type: image.media_type.into(), base64: BASE64_STANDARD.encode(&image.bytes) });
        let model =
            Model { name: model.to_owned(), api: self.api.unwrap_or(Api::OpenaiChat), capabilities: self.capabilities };
        vec![json!(Order::Prompt(Prompt { model, text, images: images.collect(), earlier, reply }.into()))]
    }

    fn can_steer(&self) -> bool {
        true
    }

    fn steer(&mut self, number: usize, text: &str) -> Vec<Value> {
        vec![json!(Order::Steer { number, text: text.to_owned() })]
    }

    fn interrupt(&mut self) -> Option<Vec<Value>> {
        Some(vec![json!(Order::Interrupt)])
    }

    fn receive(&mut self, message: &Value, _wire: &Wire) -> Reaction {
        match Heard::deserialize(message) {
            Ok(Heard { heard }) => Reaction { heard: vec![heard], ..Reaction::default() },
            Err(_) => Reaction { frames: Frame::deserialize(message).into_iter().collect(), ..Reaction::default() },
        }
    }
}
