//! A turn, from its admission until nothing is left to do for it. Start with [`state`], which decides what happens next.
//!
//! The replica that holds a turn's lease *owns* it, and runs its driver and its recorder. That lease is a right in
//! the ledger, and no Kubernetes `Lease`. Any replica can own a turn, but only the leader can give one a new Pod.
//! The leader also moves turns: [`balance`] has the rules, and the [`Roster`] says which replicas are alive.
//!
//! ```text
//! supervisor ─▶ driver ◀─▶ state::step
//!                 │
//!                 ▼
//! Pod ◀───────── jobs ── facts ─▶ recorder ─▶ ledger ─▶ feed ─▶ SSE
//!                                    ▲
//! broker, API ─── facts ─────────────┘
//! ```
//!
//! Any other replica has a mirror in the place of the recorder. It follows the log in the ledger, and posts the
//! facts of its own broker and API to the owner. The [`Hub`] switches between the two as the lease moves.

mod balance;
mod driver;
mod feed;
mod hub;
mod ingest;
mod jobs;
mod lease;
mod live;
mod mirror;
mod recorder;
mod roster;
mod state;
mod supervisor;

pub use balance::balance;
pub use hub::Hub;
pub use jobs::{Leadership, Placer};
pub use live::{Holdup, LiveTurn};
pub use roster::Roster;
pub use supervisor::Supervisor;

#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;
