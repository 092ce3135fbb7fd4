//! The caller's own functions, from a request's `tools` and `tool_choice`.

use serde_json::{Value, json};

use crate::link::ASK_TOOL;
use crate::provider::Tool;
use crate::uhp::ApiError;

/// The first two are OpenAI's own limits.
const MAX_FUNCTIONS: usize = 128;
const MAX_NAME_BYTES: usize = 64;
const MAX_BYTES: usize = 512 * 1024;

#[derive(Debug, Default)]
pub struct Functions {
    /// Those that the model is offered.
    pub offered: Vec<Tool>,
    /// One is called `ask_user`. It takes the place of the agent's own, and gets approvals too.
    pub takes_questions: bool,
    /// What `tool_choice` asks of the model. It cannot be forced, since the agent may need its own tools first.
    pub instruction: Option<String>,
    /// The paths of the tools that are not functions.
    pub ignored: Vec<String>,
}

impl Functions {
    pub fn parse(tools: &Value, choice: &Value) -> Result<Self, ApiError> {
        let tools = match tools {
            Value::Null => &[][..],
            Value::Array(list) if list.len() <= MAX_FUNCTIONS && tools.to_string().len() <= MAX_BYTES => list,
            _ => {
                let problem = format!("must be an array of at most {MAX_FUNCTIONS} tools and {MAX_BYTES} bytes");
                return Err(ApiError::invalid_field("tools", &problem));
            }
        };
        let mut functions = Self::default();
        for (index, tool) in tools.iter().enumerate() {
            let path = format!("tools[{index}]");
            if tool["type"] != "function" {
                functions.ignored.push(path);
                continue;
            }
            let function = parse_function(tool, &path)?;
            if functions.offered.iter().any(|earlier| earlier.name == function.name) {
                return Err(ApiError::invalid_field(&format!("{path}.name"), "is that of an earlier function"));
            }
            functions.offered.push(function);
        }
        functions.choose(choice)?;
        functions.takes_questions = functions.offered.iter().any(|function| function.name == ASK_TOOL);
        functions.offered.retain(|function| function.name != ASK_TOOL);
        Ok(functions)
    }

    fn choose(&mut self, choice: &Value) -> Result<(), ApiError> {
        let names: Vec<_> = self.offered.iter().map(|function| function.name.clone()).collect();
        let required = match (choice.as_str(), choice["name"].as_str()) {
            (Some("auto"), _) => Vec::new(),
            (Some("none"), _) => {
                self.offered.clear();
                Vec::new()
            }
            (Some("required"), _) => names,
            (None, Some(name)) if names.iter().any(|known| known == name) => vec![name.to_owned()],
            (None, None) if choice.is_null() => Vec::new(),
            (None, None) if choice.is_object() => {
                self.ignored.push("tool_choice".into());
                Vec::new()
            }
            _ => {
                return Err(ApiError::invalid_field(
                    "tool_choice",
                    "must be auto, none, required or one of the functions",
                ));
            }
        };
        if !required.is_empty() {
            self.instruction =
                Some(format!("Do not end with a message. End by calling one of these: {}", json!(required)));
        }
        Ok(())
    }
}

fn parse_function(tool: &Value, path: &str) -> Result<Tool, ApiError> {
    let is_name = |name: &&str| {
        (1..=MAX_NAME_BYTES).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    };
    let name = tool["name"].as_str().filter(is_name).ok_or_else(|| {
        ApiError::invalid_field(&format!("{path}.name"), "must be up to 64 letters, digits, underscores and hyphens")
    })?;
    let mut parameters = match &tool["parameters"] {
        Value::Null => serde_json::Map::new(),
        Value::Object(schema) if schema.get("type").is_none_or(|kind| kind == "object") => schema.clone(),
        _ => {
            return Err(ApiError::invalid_field(&format!("{path}.parameters"), "must be the JSON schema of an object"));
        }
    };
    // Anthropic wants the first, and OpenAI the second.
    parameters.entry("type").or_insert(json!("object"));
    parameters.entry("properties").or_insert(json!({}));
    let description = tool["description"].as_str().filter(|text| !text.trim().is_empty()).unwrap_or(name);
    Ok(Tool { name: name.to_owned(), description: description.to_owned(), parameters: parameters.into() })
}
