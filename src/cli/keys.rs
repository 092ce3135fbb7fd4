//! `uhpctl keys`.

use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::json;

use super::client::Client;
use super::output::{self, Format, Formatting, cell, local_time};
use super::{items, text};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Options {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    formatting: Formatting,
}

#[derive(Subcommand)]
enum Action {
    /// List the tenant's keys, which is also what no subcommand does
    List(Formatting),
    /// Make a key, and print it this once
    Create {
        name: String,
        /// What it may do
        #[arg(long, default_value = "runner", value_parser = ["member", "viewer", "runner", "admin"])]
        role: String,
        /// A date or an RFC 3339 time [default: never]
        #[arg(long, value_name = "WHEN")]
        expires: Option<String>,
        #[command(flatten)]
        formatting: Formatting,
    },
    /// Revoke a key
    #[command(visible_alias = "delete")]
    Revoke { name: String },
}

pub async fn manage(client: &Client, options: Options) -> anyhow::Result<()> {
    Ok(match options.action.unwrap_or(Action::List(options.formatting)) {
        Action::List(Formatting { format }) => {
            let listing = client.get(&["keys"]).await?;
            output::list(format, items(&listing["keys"]), ["NAME", "ROLE", "CREATED", "EXPIRES", "PROBLEM"], |key| {
                let [name, role, expires, problem] =
                    ["name", "role", "expires", "problem"].map(|field| cell(&key[field]));
                [name, role, local_time(&key["created_at"]), expires, problem]
            })
        }
        Action::Create { name, role, expires, formatting } => {
            let body = json!({"name": name, "role": role, "expires": expires});
            let made = client.post(&["keys"], &body).await?;
            output::note(&format!("Made the {role} key '{name}'. It cannot be shown again."));
            match formatting.format {
                Format::Json => output::print_json(&made),
                Format::Text => output::print(&format!("{}\n", text(&made["key"]))),
            }
        }
        Action::Revoke { name } => {
            client.call(Method::DELETE, &["keys", &name], &[]).await?;
            output::print(&format!("{name} revoked\n"))
        }
    }?)
}
