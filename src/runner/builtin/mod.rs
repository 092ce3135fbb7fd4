//! `uhp-runner engine`: the built-in engine as the runner's child, which reads [`Order`]s and
//! writes frames, one JSON object per line.

mod broker;
mod setup;
mod translator;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::pin::pin;

use anyhow::Context;
use futures::stream::FuturesUnordered;
use futures::{Stream, StreamExt};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use self::translator::Translator;
use crate::engine::{self, Decision, Ending, Engine, Image, Input};
use crate::link::{Budget, Cause, EngineSetup, Model, NO_LANDLOCK, Outcome, Reply, Ruling};

/// A home folder holds one session, and a branch gets a copy of it.
const SESSION: &str = "main";
const EVENT_QUEUE: usize = 64;
const MAX_ORDER_BYTES: usize = 256 << 20;

#[derive(Deserialize, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Order {
    /// The first, and only once.
    Start(Box<Startup>),
    Prompt(Box<Prompt>),
    /// A message for the running turn. One that comes too late is dropped.
    Steer {
        number: usize,
        text: String,
    },
    Interrupt,
}

/// The line, among the frames, by which the engine says that it has taken in the message with this number.
#[derive(Deserialize, Serialize)]
pub(super) struct Heard {
    pub heard: usize,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Startup {
    pub workspace: PathBuf,
    pub home: PathBuf,
    pub relay_url: String,
    /// Each MCP server's program and arguments.
    pub servers: BTreeMap<String, (PathBuf, Vec<String>)>,
    pub setup: Option<EngineSetup>,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Prompt {
    pub model: Model,
    pub text: String,
    #[serde(default)]
    pub images: Vec<Image>,
    /// The conversation so far, in case the engine has lost its own record.
    #[serde(default)]
    pub earlier: String,
    pub reply: Option<Reply>,
}

/// Runs until stdin closes.
pub async fn serve() -> anyhow::Result<()> {
    let mut orders = pin!(super::shim::messages(MAX_ORDER_BYTES).map(serde_json::from_value::<Order>));
    let Some(Order::Start(startup)) = orders.next().await.transpose()? else {
        anyhow::bail!("only the runner starts this program")
    };
    let engine = setup::engine(&startup).context("The engine's settings are wrong");
    while let Some(order) = orders.next().await {
        let Order::Prompt(prompt) = order.context("an order is not understood")? else { continue };
        let mut translator = Translator::default();
        if setup::lacks_landlock(&startup) {
            translator.not_enforced(NO_LANDLOCK);
        }
        let outcome = match &engine {
            Ok(engine) => converse(engine, &startup, *prompt, &mut translator, &mut orders).await,
            Err(error) => Outcome::failed(Cause::HarnessError, format!("{error:#}")),
        };
        translator.end(outcome);
    }
    Ok(())
}

async fn converse(
    engine: &Engine,
    startup: &Startup,
    prompt: Prompt,
    translator: &mut Translator,
    orders: &mut (impl Stream<Item = serde_json::Result<Order>> + Unpin),
) -> Outcome {
    let (sender, mut events) = mpsc::channel(EVENT_QUEUE);
    let run = async {
        engine.add_model(setup::model(startup, &prompt.model))?;
        let input = Input { events: Some(sender), ..input(engine, prompt).await? };
        engine.run(SESSION, input).await
    };
    let narrate = async {
        while let Some(event) = events.recv().await {
            translator.tell(event);
        }
    };
    let steer = async |number, text: String| {
        if engine.steer(SESSION, &text).await {
            println!("{}", json!(Heard { heard: number }));
        }
    };
    let mut steering = FuturesUnordered::new();
    let result = {
        let mut work = pin!(async { tokio::join!(run, narrate) });
        loop {
            tokio::select! {
                biased;
                // First, so that the prompt is in the history however soon the interrupt follows it.
                (result, ()) = &mut work => break Some(result),
                Some(()) = steering.next() => {}
                order = orders.next() => match order {
                    Some(Ok(Order::Steer { number, text })) => steering.push(steer(number, text)),
                    // An interrupt, or the runner's end.
                    _ => break None,
                },
            }
        }
    };
    // The run is over, so each is decided. The runner must learn of those that were heard before the turn's end.
    steering.count().await;
    let Some(result) = result else { return Outcome::Cancelled };
    match result.map(|outcome| outcome.ending) {
        Ok(Ending::Answered(_)) => Outcome::Completed,
        Ok(Ending::Stopped(message)) => {
            translator.say(message);
            Outcome::Completed
        }
        Ok(Ending::Suspended(pending)) => {
            pending.into_iter().take(1).for_each(|first| translator.ask(first));
            Outcome::Incomplete(Budget::InputRequired)
        }
        Err(engine::Error::TurnLimit(_)) => Outcome::Incomplete(Budget::MaxSteps),
        Err(engine::Error::Truncated) => Outcome::Incomplete(Budget::MaxOutputTokens),
        Err(error) => Outcome::failed(Cause::HarnessError, format!("The engine failed: {error}")),
    }
}

/// A decision resumes the suspended run, if it is for the very call that was asked about.
async fn input(engine: &Engine, prompt: Prompt) -> Result<Input, engine::Error> {
    let Prompt { model, mut text, images, earlier, reply } = prompt;
    let input = Input { model: Some(model.name), ..Input::default() };
    if let Some(Reply::Decided { call, decision, arguments, always, comment }) = reply {
        text = [comment.unwrap_or_default(), text].join("\n\n").trim().to_owned();
        let asked = engine.pending(SESSION).await?.into_iter().next().filter(|pending| {
            pending.tool == call.name
                && serde_json::from_str::<Value>(&call.arguments).is_ok_and(|asked| asked == pending.arguments)
        });
        if let Some(pending) = asked {
            let comment = Some(text).filter(|text| !text.is_empty());
            let decision = match decision {
                Ruling::Approve => Decision::Approve { arguments, always, comment },
                Ruling::Skip => Decision::Skip(comment),
                Ruling::Reject => Decision::Reject(comment),
            };
            engine.decide(SESSION, &pending.id, decision).await?;
            return Ok(input);
        }
        text = format!(
            "The user reviewed a call of {} that is no longer pending, so it has not run. Say where the work stands.\n\n{text}",
            call.name
        );
    }
    if !earlier.is_empty() && engine.history(SESSION).await?.is_empty() {
        text.insert_str(0, &earlier);
    }
    // To the engine an empty prompt means to resume, which only a decision may.
    if text.trim().is_empty() && images.is_empty() {
        text = "(The user sent an empty message.)".to_owned();
    }
    Ok(Input { text, images, ..input })
}
