//! The engine, with real files, commands and servers. Only the model is scripted.

mod extensions;
mod pod;
mod review;
mod runs;
mod servers;
mod support;
mod tools;
