//! Edits the tools that a model request offers.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Hosted;
use super::rewrite::Request;

/// A tool to offer beside the CLI's own.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

impl Request {
    /// Removes the tools that `is_kept` or `hosted` refuses, and adds each of `extra` in place of any of its name.
    /// Returns the full names of those that stay, or `None` if the request offered none.
    pub fn edit_tools(
        &mut self,
        is_kept: &dyn Fn(&str) -> bool,
        hosted: &Hosted,
        extra: &[Tool],
    ) -> Option<Vec<String>> {
        let api = self.api;
        let mut names = Vec::new();
        let mut edit = |mut tools: Vec<Value>, is_first: bool| {
            tools.retain(|tool| hosted.allows_tool(api, tool));
            tools.iter_mut().for_each(describe_namespace);
            prune(&mut tools, "", &mut |name| {
                extra.iter().all(|extra| extra.name != name) && is_kept(name) && {
                    names.push(name.to_owned());
                    true
                }
            });
            for extra in extra.iter().filter(|_| is_first) {
                api.dialect().add_tool(&mut tools, extra);
            }
            tools
        };
        let own = match self.get("tools") {
            // A CLI's web tool asks the provider to search, in a request of its own.
            Value::Array(tools) if tools.iter().all(is_hosted_search) => None,
            Value::Array(tools) => self.set("tools", &edit(tools, true)),
            _ => None,
        };
        let mut is_offering = own.is_some();
        api.dialect()
            .edit_tools_in_input(self, &mut |tools| edit(tools, !std::mem::replace(&mut is_offering, true)))?;
        is_offering.then_some(names)
    }

    /// Gives tools to a request that offers none.
    pub fn offer_only(&mut self, tools: &[Tool]) {
        let mut declared = Vec::new();
        tools.iter().for_each(|tool| self.api.dialect().add_tool(&mut declared, tool));
        if !declared.is_empty() {
            self.set("tools", &declared);
        }
    }
}

fn is_hosted_search(tool: &Value) -> bool {
    tool["type"].as_str().is_some_and(|kind| kind.starts_with("web_"))
        || ["googleSearch", "urlContext"].iter().any(|name| tool.get(name).is_some())
}

/// Azure refuses a namespace whose description is empty, as that of Codex's own tools is.
fn describe_namespace(tool: &mut Value) {
    if tool["type"] == "namespace" && tool["description"] == "" {
        tool["description"] = json!("A group of tools.");
    }
}

fn prune(tools: &mut Vec<Value>, prefix: &str, is_kept: &mut dyn FnMut(&str) -> bool) {
    tools.retain_mut(|tool| {
        let names = [&tool["name"], &tool["function"]["name"], &tool["type"]];
        let first_key = tool.as_object().and_then(|fields| fields.keys().next());
        let name =
            names.into_iter().find_map(Value::as_str).or(first_key.map(String::as_str)).unwrap_or_default().to_owned();
        let (members, prefix) = match tool["type"].as_str() {
            Some("namespace") if name == "functions" => ("tools", String::new()),
            Some("namespace") => ("tools", format!("{name}__")),
            _ => ("functionDeclarations", prefix.to_owned()),
        };
        match tool.get_mut(members).and_then(Value::as_array_mut) {
            Some(members) => {
                prune(members, &prefix, is_kept);
                !members.is_empty()
            }
            None => is_kept(&format!("{prefix}{name}")),
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::provider::Api;

    #[test]
    fn a_request_for_a_hosted_search_is_left_alone() {
        for (api, tool) in
            [(Api::Gemini, json!({"googleSearch": {}})), (Api::AnthropicMessages, json!({"type": "web_search_1"}))]
        {
            let body = json!({"tools": [tool]}).to_string();
            let mut request = Request::parse(api, body.as_bytes()).unwrap();
            assert_eq!(
                (request.edit_tools(&|_| false, &Hosted::default(), &[]), request.to_bytes()),
                (None, body.into_bytes())
            );
        }
    }

    #[test]
    fn a_namespace_gets_a_description() {
        let namespace = json!({"type": "namespace", "name": "functions", "description": "", "tools": [{"name": "a"}]});
        let body = json!({"input": [{"type": "additional_tools", "tools": [namespace]}]});
        let edit = |request: &mut Request| _ = request.edit_tools(&|_| true, &Hosted::default(), &[]);
        let after = super::super::rewrite::tests::edited(Api::OpenaiResponses, body, edit);
        assert_eq!(after["input"][0]["tools"][0]["description"], "A group of tools.");
    }

    #[test]
    fn a_tool_is_removed_and_another_added_in_every_api() {
        let named = json!([{"name": "bad"}, {"name": "good"}, {"name": "extra"}]);
        let namespace = json!({"type": "namespace", "name": "functions", "tools": named});
        for (api, body) in [
            (Api::AnthropicMessages, json!({"tools": named})),
            (Api::OpenaiResponses, json!({"tools": [{"type": "bad"}, {"type": "function", "name": "good"}]})),
            (
                Api::OpenaiResponses,
                json!({"input": [{"role": "user"}, {"type": "additional_tools", "tools": [namespace]}]}),
            ),
            (
                Api::OpenaiChat,
                json!({"tools": [{"type": "function", "function": {"name": "bad"}}, {"function": {"name": "good"}}]}),
            ),
            (Api::Gemini, json!({"tools": [{"bad": {}}, {"functionDeclarations": named}]})),
        ] {
            let mut request = Request::parse(api, body.to_string().as_bytes()).unwrap();
            let extra = Tool { name: "extra".into(), description: String::new(), parameters: json!({}) };
            assert_eq!(request.edit_tools(&|name| name != "bad", &Hosted::default(), &[extra]).unwrap(), ["good"]);
            let edited = String::from_utf8(request.to_bytes()).unwrap();
            assert_eq!(["bad", "good", "extra"].map(|name| edited.matches(name).count()), [0, 1, 1], "{edited}");
        }
    }
}
