//! The engine, with real files, commands and servers. Only the model is scripted.

mod apis;
mod changes;
mod commands;
mod extensions;
mod files;
mod lsp;
mod mcp;
mod mcp_bridge;
mod memory;
mod models;
mod peers;
mod pod;
mod review;
mod runs;
mod sandbox;
mod subagents;
mod support;
mod tools;
mod web;
