//! The tools `webfetch`, `websearch` and `codesearch`.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use reqwest::header::{CONTENT_TYPE, LOCATION, USER_AGENT};
use serde::Deserialize;
use tokio::time::timeout;
use url::Url;

use super::{MAX_OUTPUT_CHARS, Tool, ToolContext, schema};
use crate::engine::config::Config;
use crate::engine::http;
use crate::engine::search::{self, Query, Topic};
use crate::text::without_middle;

const MAX_PAGE_BYTES: usize = 5 << 20;
const MAX_REDIRECTS: usize = 10;
const NOT_CONTENT: [&str; 6] = ["script", "style", "noscript", "template", "svg", "head"];
/// The converter recurses into nested elements, and a page may nest them without end.
const MAX_DEPTH: usize = 1000;
const CONVERTER_STACK_BYTES: usize = 256 << 20;

pub fn tools(config: &Config) -> Vec<Tool> {
    let fetching = [
        ("url", "string", "An http or https URL."),
        ("format?", "string", "markdown (the default), text or html."),
        ("timeoutMs?", "integer", "Default 30000, at most 120000."),
    ];
    let mut tools = vec![Tool::new("webfetch", "Fetches a public web page or file.", schema(&fetching), fetch)];
    if config.search.is_some() {
        let asking =
            schema(&[("query", "string", "What to look for."), ("numResults?", "integer", "From 1 to 20. Default 8.")]);
        tools.extend([
            Tool::new(
                "websearch",
                "Searches the web, for what is recent or not in the workspace.",
                asking.clone(),
                |context, asked| find(context, asked, Topic::Web),
            ),
            Tool::new(
                "codesearch",
                "Searches the web for documentation and examples of libraries and APIs. For the workspace, use grep.",
                asking,
                |context, asked| find(context, asked, Topic::Code),
            ),
        ]);
    }
    tools.into_iter().map(Tool::read_only).collect()
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Asked {
    query: String,
    num_results: Option<u32>,
}

async fn find(context: ToolContext, asked: Asked, topic: Topic) -> anyhow::Result<String> {
    ensure!(!asked.query.trim().is_empty(), "the query is empty");
    let config = &context.run.config;
    let provider = config.search.as_ref().context("there is no search service")?;
    let mut retry = config.retry(config.options.mcp_retries());
    let query = Query { text: asked.query, topic, limit: asked.num_results.unwrap_or(8).clamp(1, search::MAX_HITS) };
    let hits = loop {
        match timeout(search::TIMEOUT, provider.search(&query)).await.context("it took too long").flatten() {
            Err(_) if retry.again().await => {}
            results => break results.context("the search failed")?.hits,
        }
    };
    let text: String = hits.iter().map(|hit| format!("## {}\n{}\n{}\n\n", hit.title, hit.url, hit.snippet)).collect();
    Ok(if text.is_empty() { "Nothing was found.".to_owned() } else { text })
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Markdown,
    Text,
    Html,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fetching {
    url: String,
    format: Option<Format>,
    timeout_ms: Option<u64>,
}

async fn fetch(context: ToolContext, Fetching { url, format, timeout_ms }: Fetching) -> anyhow::Result<String> {
    let time_limit = Duration::from_millis(timeout_ms.unwrap_or(30_000).clamp(1, 120_000));
    let answer = follow(&context, Url::parse(&url).context("the URL is not valid")?, time_limit).await?;
    let kind = answer.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()?.split(';').next());
    let kind = kind.unwrap_or_default().trim().to_lowercase();
    let format = format.unwrap_or_default();
    let body = http::body(answer, MAX_PAGE_BYTES).await?;
    if kind.starts_with("image/") && !kind.contains("svg") {
        return Ok(format!("data:{kind};base64,{}", BASE64_STANDARD.encode(body)));
    }
    ensure!(!body.contains(&0), "it is a binary file ({kind})");
    let mut text = String::from_utf8_lossy(&body).into_owned();
    if kind.contains("html") && format != Format::Html {
        let (done, converted) = tokio::sync::oneshot::channel();
        std::thread::Builder::new()
            .stack_size(CONVERTER_STACK_BYTES)
            .spawn(move || done.send(convert(&text, format)))?;
        text = timeout(time_limit, converted).await.context("the page is too intricate to convert")???;
    }
    Ok(without_middle(&text, MAX_OUTPUT_CHARS))
}

/// Follows redirects one by one, so that each address is checked.
async fn follow(context: &ToolContext, mut url: Url, time_limit: Duration) -> anyhow::Result<reqwest::Response> {
    let config = &context.run.config;
    let mut redirects = 0;
    let mut retry = config.retry(config.options.api_retries());
    loop {
        let client = context.run.engine.0.http.guarded(&url, &config.options.webfetch_private_hosts)?;
        let request = client.get(url.clone()).header(USER_AGENT, concat!("uhp-operator/", env!("CARGO_PKG_VERSION")));
        let answer = match request.timeout(time_limit).send().await {
            Err(_) if retry.again().await => continue,
            answer => answer.map_err(http::plain)?,
        };
        match answer.headers().get(LOCATION).filter(|_| answer.status().is_redirection()) {
            None => return Ok(answer),
            Some(_) if redirects == MAX_REDIRECTS => bail!("there are more than {MAX_REDIRECTS} redirects"),
            Some(next) => {
                (url, redirects) = (url.join(next.to_str()?).context("a redirect is not valid")?, redirects + 1)
            }
        }
    }
}

fn convert(html: &str, format: Format) -> anyhow::Result<String> {
    let depth = html.split('<').scan(0usize, |depth, tag| {
        *depth = if tag.starts_with('/') { depth.saturating_sub(2) } else { *depth + 1 };
        Some(*depth)
    });
    ensure!(depth.max().unwrap_or(0) <= 20 * MAX_DEPTH, "the page nests too deeply to convert; ask for format html");
    let mut converter = htmd::HtmlToMarkdown::builder().skip_tags(NOT_CONTENT.to_vec());
    if format == Format::Text {
        use htmd::element_handler::{Element, Handlers};
        let inline = vec!["a", "b", "strong", "i", "em", "code", "img"];
        converter = converter
            .add_handler(inline, |handlers: &dyn Handlers, element: &Element| {
                Some(handlers.walk_children(element.node, element.context))
            })
            .add_handler(vec!["h1", "h2", "h3", "h4", "h5", "h6"], |handlers: &dyn Handlers, element: &Element| {
                Some(format!("\n\n{}\n\n", handlers.walk_children(element.node, element.context).content).into())
            });
    }
    Ok(converter.build().convert(html)?)
}
