//! `uhpctl memories`.

use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::{Value, json};

use super::client::{Client, TIMEOUT};
use super::output::{self, Format, Formatting, cell, one_line};
use super::{items, task, text};
use crate::text::clip;

const MAX_CELL_BYTES: usize = 100;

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
    /// List where you enter the tree, which is also what no subcommand does, or a memory's children
    List {
        parent: Option<String>,
        #[command(flatten)]
        formatting: Formatting,
    },
    /// Make a memory, and print its id
    Create {
        name: String,
        /// What it holds, which tells an agent whether to look inside
        #[arg(long, value_name = "TEXT", default_value = "")]
        description: String,
        #[arg(long, value_name = "MEMORY")]
        parent: Option<String>,
        /// Stop the grants of the memories above it
        #[arg(long)]
        restricted: bool,
    },
    /// Delete a memory, its records and its descendants
    Delete { memory: String },
    /// List a memory's records, the newest first
    Records {
        memory: String,
        #[command(flatten)]
        formatting: Formatting,
    },
    /// Search a memory and its descendants
    Recall {
        memory: String,
        #[arg(required = true)]
        words: Vec<String>,
        #[command(flatten)]
        formatting: Formatting,
    },
    /// Write a record, and print its id
    Remember {
        memory: String,
        /// Its text, or - for standard input
        #[arg(required = true)]
        words: Vec<String>,
        /// Give it to agents at the start of every session
        #[arg(long)]
        standing: bool,
    },
    /// List a record's versions
    History {
        memory: String,
        record: String,
        #[command(flatten)]
        formatting: Formatting,
    },
    /// Take a record out of lists and searches, and keep its history
    Forget { memory: String, record: String },
    /// Remove records for good, with those that were derived from them
    Erase {
        memory: String,
        #[arg(required = true)]
        records: Vec<String>,
    },
    /// List who holds what on a memory
    Grants {
        memory: String,
        #[command(flatten)]
        formatting: Formatting,
    },
    /// Grant privileges, in the place of those that were granted before
    Grant {
        memory: String,
        /// A harness's name, or a principal such as group:runner
        to: String,
        #[arg(long, value_delimiter = ',', default_value = "read", value_parser = ["read", "write", "create", "delete"])]
        privileges: Vec<String>,
    },
    /// Revoke a grant
    Revoke { memory: String, grant: String },
    /// Have a harness's agent write its records to a memory, and its turns be kept there
    Default {
        memory: String,
        harness: String,
        /// Keep no turns
        #[arg(long)]
        no_observe: bool,
    },
}

pub async fn manage(client: &Client, options: Options) -> anyhow::Result<()> {
    match options.action.unwrap_or(Action::List { parent: None, formatting: options.formatting }) {
        Action::List { parent, formatting } => {
            let all = pages(client, &["memories"], &[("parent", &parent.unwrap_or_default())]).await?;
            output::list(formatting.format, &all, ["ID", "NAME", "RECORDS", "CHILDREN", "PRIVILEGES"], |each| {
                let [records, children] = ["records", "children"].map(|field| cell(&each[field]["count"]));
                [cell(&each["id"]), cell(&each["name"]), records, children, privileges(each)]
            })?;
        }
        Action::Create { name, description, parent, restricted } => {
            let body = json!({"name": name, "description": description, "parent_id": parent, "restricted": restricted});
            print_id(&client.post(&["memories"], &body).await?)?;
        }
        Action::Delete { memory } => {
            client.call(Method::DELETE, &["memories", &memory], &[]).await?;
            output::print(&format!("{memory} deleted\n"))?;
        }
        Action::Records { memory, formatting } => {
            list_records(formatting.format, &pages(client, &["memories", &memory, "records"], &[]).await?)?;
        }
        Action::Recall { memory, words, formatting } => {
            let found = client.post(&["memories", &memory, "recall"], &json!({"text": words.join(" ")})).await?;
            items(&found["degraded"]).iter().for_each(|what| output::note(&format!("Not done: {}", text(what))));
            output::list(formatting.format, items(&found["results"]), ["RECORD", "MEMORY", "SCORE", "TEXT"], |each| {
                [
                    cell(&each["record"]["id"]),
                    cell(&each["memory"]["id"]),
                    cell(&each["score"]),
                    summary(&each["record"]),
                ]
            })?;
        }
        Action::Remember { memory, words, standing } => {
            let attributes = if standing { json!({"standing": true}) } else { json!({}) };
            let body = json!({"content": task::prompt(&words)?, "attributes": attributes});
            print_id(&client.post(&["memories", &memory, "records"], &body).await?)?;
        }
        Action::History { memory, record, formatting } => {
            list_records(
                formatting.format,
                &pages(client, &["memories", &memory, "records", &record, "history"], &[]).await?,
            )?;
        }
        Action::Forget { memory, record } => {
            client.call(Method::DELETE, &["memories", &memory, "records", &record], &[]).await?;
            output::print(&format!("{record} forgotten\n"))?;
        }
        Action::Erase { memory, records } => {
            let done = client.post(&["memories", &memory, "erase"], &json!({"record_ids": records})).await?;
            items(&done["unreachable"]).iter().for_each(|id| output::note(&format!("A copy remains: {}", text(id))));
            output::print(&format!("{} erased\n", items(&done["erased"]).len()))?;
        }
        Action::Grants { memory, formatting } => {
            let listing = client.get(&["memories", &memory, "grants"]).await?;
            let row = |each: &Value| {
                [cell(&each["id"]), cell(&each["principal"]), privileges(each), cell(&each["memory_id"])]
            };
            output::list(formatting.format, items(&listing["data"]), ["ID", "PRINCIPAL", "PRIVILEGES", "ON"], row)?;
        }
        Action::Grant { memory, to, privileges } => {
            let principal = match to.contains(':') {
                true => json!(to),
                false => {
                    client.get(&["harnesses", &harness_id(client, &to).await?, "memories"]).await?["principal"].take()
                }
            };
            let body = json!({"principal": principal, "privileges": privileges});
            print_id(&client.post(&["memories", &memory, "grants"], &body).await?)?;
        }
        Action::Revoke { memory, grant } => {
            client.call(Method::DELETE, &["memories", &memory, "grants", &grant], &[]).await?;
            output::print(&format!("{grant} revoked\n"))?;
        }
        Action::Default { memory, harness, no_observe } => {
            let request =
                client.request(Method::PUT, &["harnesses", &harness_id(client, &harness).await?, "memories"], &[]);
            client
                .json(request.json(&json!({"default_memory_id": memory, "observe": !no_observe})).timeout(TIMEOUT))
                .await?;
            output::print(&format!("{harness} writes to {memory}\n"))?;
        }
    }
    Ok(())
}

async fn harness_id(client: &Client, name: &str) -> anyhow::Result<String> {
    Ok(task::harness_id(client, Some(name)).await?.unwrap_or_default())
}

/// This chapter of UHP pages with `data` and `next`, and has lower limits than the others.
async fn pages(client: &Client, path: &[&str], query: &[(&str, &str)]) -> anyhow::Result<Vec<Value>> {
    client.get_pages(path, query, "data", "next").await
}

fn print_id(made: &Value) -> std::io::Result<()> {
    output::print(&format!("{}\n", cell(&made["id"])))
}

fn privileges(holder: &Value) -> String {
    items(&holder["privileges"]).iter().map(cell).collect::<Vec<_>>().join(",")
}

fn list_records(format: Format, records: &[Value]) -> std::io::Result<()> {
    output::list(format, records, ["ID", "TYPE", "VERSION", "STATUS", "WRITER", "TEXT"], |record| {
        let [id, kind, version, status] = ["id", "type", "version", "status"].map(|field| cell(&record[field]));
        [id, kind, version, status, cell(&record["written_by"]["id"]), summary(record)]
    })
}

fn summary(record: &Value) -> String {
    let texts = [&record["title"]].into_iter().chain(items(&record["content"]).iter().map(|part| &part["text"]));
    clip(&one_line(&texts.filter_map(Value::as_str).collect::<Vec<_>>().join(" · ")), MAX_CELL_BYTES)
}
