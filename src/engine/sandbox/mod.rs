//! Keeps tools to the places that they are meant for.

mod command;
mod paths;
mod process;
pub mod shell;

pub use command::prepare;
pub use paths::{Access, resolve};
pub use process::{Tree, has_landlock, spawn};
