//! `uhpctl harnesses`, `usage` and `budgets`.

use clap::Args;
use jiff::civil::Date;
use reqwest::Method;
use serde_json::Value;

use super::client::{Client, TIMEOUT};
use super::output::{self, Format, Formatting, cell, dollars};
use super::{items, task, text};

#[derive(Args)]
pub struct HarnessOptions {
    /// List this harness's models instead
    name: Option<String>,
    #[command(flatten)]
    formatting: Formatting,
}

#[derive(Args)]
pub struct UsageOptions {
    /// The first day [default: the first of the month]
    #[arg(long, value_name = "YYYY-MM-DD")]
    from: Option<Date>,
    /// The last day, in UTC [default: today]
    #[arg(long, value_name = "YYYY-MM-DD")]
    to: Option<Date>,
    /// What to give a row each
    #[arg(long, value_delimiter = ',', default_value = "harness,model", value_parser = ["day", "harness", "model"])]
    group_by: Vec<String>,
    #[command(flatten)]
    formatting: Formatting,
}

/// The name that `--harness` takes.
pub fn name_of(harness: &Value) -> &str {
    harness["uhpop_resource"].as_str().unwrap_or(text(&harness["name"]))
}

/// A harness's resource, without its credentials.
pub async fn manifest(client: &Client, harness: &Value) -> anyhow::Result<Value> {
    let request = client.request(Method::GET, &["harnesses", text(&harness["id"]), "manifest"], &[]);
    Ok(serde_saphyr::from_str(&client.send(request.timeout(TIMEOUT)).await?.text().await?)?)
}

pub async fn harnesses(client: &Client, options: HarnessOptions) -> anyhow::Result<()> {
    let format = options.formatting.format;
    if let Some(id) = task::harness_id(client, options.name.as_deref()).await? {
        let listing = client.get(&["harnesses", &id, "models"]).await?;
        let row = |model: &Value| ["id", "available", "default"].map(|field| cell(&model[field]));
        return Ok(output::list(format, items(&listing["models"]), ["MODEL", "AVAILABLE", "DEFAULT"], row)?);
    }
    let listing = client.get(&["harnesses"]).await?;
    let headings = ["NAME", "BASE", "MODEL", "WARM", "ID", "STATUS"];
    Ok(output::list(format, items(&listing["harnesses"]), headings, |harness| {
        let status = &harness["uhpop_status"];
        let pool = &harness["uhpop_status"]["pool"];
        let warm = if pool.is_null() { String::new() } else { format!("{}/{}", pool["warm"], pool["wanted"]) };
        let standing = match status["ready"].as_bool() {
            Some(false) => format!("{}: {}", text(&status["reason"]), text(&status["message"])),
            Some(true) if status["default"] == true => "Ready, default".into(),
            _ => cell(&status["reason"]),
        };
        [
            name_of(harness).into(),
            cell(&harness["base"]),
            cell(&harness["defaultModel"]),
            warm,
            cell(&harness["id"]),
            standing,
        ]
    })?)
}

pub async fn usage(client: &Client, options: UsageOptions) -> anyhow::Result<()> {
    let [from, to] = [options.from, options.to].map(|day| day.map(|day| day.to_string()).unwrap_or_default());
    let query = [("from", from.as_str()), ("to", &to), ("group_by", &options.group_by.join(","))];
    let report = client.call(Method::GET, &["usage"], &query).await?;
    if options.formatting.format == Format::Json {
        return Ok(output::print_json(&report)?);
    }
    let row = |label: String, rows: &[Value]| {
        let sum = |field: &str| rows.iter().filter_map(|row| row[field].as_u64()).sum::<u64>().to_string();
        let cost = rows.iter().filter_map(|row| row["cost_usd"].as_f64()).reduce(|sum, cost| sum + cost);
        [label, sum("model_calls"), sum("input_tokens"), sum("cache_read_tokens"), sum("output_tokens"), dollars(cost)]
    };
    let label = |group: &Value| options.group_by.iter().map(|name| text(&group[name])).collect::<Vec<_>>().join(" / ");
    let groups = items(&report["data"]);
    let rows = groups.chunks(1).map(|group| row(label(&group[0]), group)).chain([row("total".into(), groups)]);
    output::note(&format!("{}, from {} to {}", text(&report["tenant"]), text(&report["from"]), text(&report["to"])));
    let heading = options.group_by.join(" / ").to_uppercase();
    Ok(output::print(&output::table([&heading, "CALLS", "INPUT", "CACHED", "OUTPUT", "COST"], rows))?)
}

pub async fn budgets(client: &Client, Formatting { format }: Formatting) -> anyhow::Result<()> {
    let listing = client.get(&["budgets"]).await?;
    let headings = ["HARNESS", "PERIOD", "LIMIT", "SPENT", "LEFT"];
    Ok(output::list(format, items(&listing["budgets"]), headings, |budget| {
        let [limit, spent, left] = ["limit", "spent", "left"].map(|field| match budget[field].as_f64() {
            Some(tokens) if budget["unit"] == "tokens" => format!("{tokens:.0} tokens"),
            amount => dollars(amount),
        });
        [budget["harness"].as_str().unwrap_or("(all)").to_owned(), cell(&budget["period"]), limit, spent, left]
    })?)
}
