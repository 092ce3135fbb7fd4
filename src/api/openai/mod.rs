//! `/openai/v1`: the same tasks, sessions and files, in the shapes that OpenAI's clients expect.
//!
//! A request is rewritten as UHP's and admitted like any other. What comes back is a pure view of the stored response
//! or its events, so nothing is stored twice.

pub mod chat;
pub mod containers;
mod events;
pub mod files;
mod follow_up;
mod functions;
mod history;
mod input;
pub mod models;
mod page;
pub mod responses;
mod start;
#[cfg(test)]
mod tests;
mod view;
