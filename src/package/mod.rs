//! Skill folders and plugins: checking them, storing them, and reading what a plugin declares.

mod export;
mod folder;
mod plugin;
mod servers;
mod store;
#[cfg(test)]
mod tests;

pub use export::export;
pub use folder::{Folder, SKILL_FILE};
pub use plugin::{MANIFEST_SCHEMA, Outline, PluginError, find_conflict};
pub use servers::{Endpoint, Process, Remote};
pub use store::{Error, PackageStore};
