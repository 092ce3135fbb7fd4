//! The conversation in a model request, and the parts of it that a provider may refuse: images,
//! long texts and signed reasoning.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::api::SignaturePlace;
use super::json::each;
use super::{Api, Image, Request, UNSIGNED};

/// Where a message keeps its parts, and a tool's result its own.
const PART_LISTS: [&str; 4] = ["content", "output", "parts", "functionResponse"];

/// A request's messages, taken out to be edited.
pub struct History {
    api: Api,
    messages: Vec<Value>,
}

/// What to do with an image.
pub enum ImageEdit {
    Keep,
    Replace(Image),
    /// Puts this text in its place.
    Drop(&'static str),
}

impl Request {
    /// `None` if the request has no list of messages.
    pub fn history(&self) -> Option<History> {
        let Value::Array(messages) = self.get(self.api.dialect().messages_field()) else { return None };
        Some(History { api: self.api, messages })
    }

    pub fn set_history(&mut self, history: &History) {
        self.set(self.api.dialect().messages_field(), &history.messages);
    }
}

impl History {
    /// Calls `edit` with each image's base64, and with whether the model has yet to answer it.
    pub fn edit_images(&mut self, edit: &mut dyn FnMut(&str, bool) -> ImageEdit) {
        let dialect = self.api.dialect();
        let first_new = self.messages.iter().rposition(is_from_model).map_or(0, |last| last + 1);
        for (index, message) in self.messages.iter_mut().enumerate() {
            visit_parts(message, &mut |part| match image_data(part).map(|data| edit(data, index >= first_new)) {
                Some(ImageEdit::Replace(image)) => replace_image(part, &image),
                Some(ImageEdit::Drop(note)) => *part = dialect.text_part(note),
                Some(ImageEdit::Keep) | None => {}
            });
        }
    }

    /// Calls `edit` with each text of the user and of tools, the oldest first.
    pub fn edit_texts(&mut self, edit: &mut dyn FnMut(&mut String)) {
        let is_instruction = |message: &Value| matches!(message["role"].as_str(), Some("system" | "developer"));
        for message in self.messages.iter_mut().filter(|message| !is_from_model(message) && !is_instruction(message)) {
            visit_parts(message, &mut |part| {
                for (name, value) in part.as_object_mut().into_iter().flatten() {
                    match (name.as_str(), value) {
                        ("text" | "content" | "output", Value::String(text)) => edit(text),
                        // Gemini's results are objects of any shape.
                        ("response", Value::Object(fields)) => fields.values_mut().for_each(|field| {
                            if let Value::String(text) = field {
                                edit(text);
                            }
                        }),
                        _ => {}
                    }
                }
            });
        }
    }

    /// Removes the model's reasoning for which `is_dropped` holds, given its signature.
    pub fn drop_reasoning(&mut self, is_dropped: &mut dyn FnMut(&str) -> bool) {
        let mut drops_block = |block: &Value| {
            let signatures = [&block["signature"], &block["data"], &block["encrypted_content"], &block["id"]];
            let kind = block["type"].as_str().unwrap_or_default();
            (kind.ends_with("thinking") || kind.starts_with("reasoning"))
                && is_dropped(signatures.into_iter().find_map(Value::as_str).unwrap_or_default())
        };
        let dialect = self.api.dialect();
        if dialect.drop_reasoning_items(&mut self.messages, &mut drops_block) {
            return;
        }
        for message in self.messages.iter_mut().filter(|message| is_from_model(message)) {
            // Gateways pass other vendors' blocks through Chat Completions under the last two names.
            for list in ["content", "thinking_blocks", "reasoning_details"] {
                if let Some(Value::Array(blocks)) = message.get_mut(list) {
                    blocks.retain(|block| !drops_block(block));
                }
            }
            if message["content"] == json!([]) {
                message["content"] = json!([dialect.text_part("(No answer.)")]);
            }
        }
    }

    /// Whether the model is in the middle of its tool calls, and the first of them has no thinking before it.
    pub fn lacks_opening_thought(&self) -> bool {
        let is_prompt = |message: &Value| {
            message["role"] == "user" && each(&message["content"]).all(|block| block["type"] != "tool_result")
        };
        let current_turn = self.messages.iter().rev().take_while(|message| !is_prompt(message));
        let opening = current_turn.filter(|message| is_from_model(message)).last();
        opening
            .is_some_and(|first| !first["content"][0]["type"].as_str().is_some_and(|kind| kind.ends_with("thinking")))
    }

    /// Gives Gemini's stand-in signature to each answer's first call if that has none, and puts it
    /// in the place of the signatures for which `is_dropped` holds. Returns whether it added any.
    pub fn sign_calls(&mut self, is_dropped: &mut dyn FnMut(&str) -> bool) -> bool {
        let Some(SignaturePlace { list, pointer, sign }) = self.api.dialect().signature_place() else { return false };
        let mut has_added = false;
        for parts in self.messages.iter_mut().filter_map(|message| message.get_mut(list)?.as_array_mut()) {
            for signature in parts.iter_mut().filter_map(|part| part.pointer_mut(pointer)) {
                if signature.as_str().is_some_and(|signature| signature != UNSIGNED && is_dropped(signature)) {
                    *signature = json!(UNSIGNED);
                }
            }
            let first_call = parts.iter_mut().find(|part| part.get("functionCall").or(part.get("function")).is_some());
            if let Some(call) = first_call.filter(|call| call.pointer(pointer).is_none_or(Value::is_null)) {
                has_added = true;
                sign(call);
            }
        }
        has_added
    }

    /// Removes a field from every message. Returns whether any had it.
    pub fn remove_field(&mut self, name: &str) -> bool {
        self.messages.iter_mut().filter_map(|message| message.as_object_mut()?.shift_remove(name)).count() > 0
    }
}

pub(super) fn is_from_model(message: &Value) -> bool {
    matches!(message["role"].as_str(), Some("assistant" | "model"))
        || message["type"].as_str().is_some_and(|kind| kind == "reasoning" || kind.ends_with("_call"))
}

/// Visits `part` and the parts within it. A call's arguments are not among them.
fn visit_parts(part: &mut Value, visit: &mut dyn FnMut(&mut Value)) {
    if let Value::Array(parts) = part {
        return parts.iter_mut().for_each(|part| visit_parts(part, visit));
    }
    visit(part);
    for name in PART_LISTS {
        if let Some(inner) = part.get_mut(name) {
            visit_parts(inner, visit);
        }
    }
}

/// The base64 of an image part, or its URL if it has no data.
fn image_data(part: &Value) -> Option<&str> {
    let inline = part
        .get("inlineData")
        .filter(|inline| inline["mimeType"].as_str().is_some_and(|kind| kind.starts_with("image/")));
    let data = match part["type"].as_str() {
        Some("image") => part["source"].get("data").unwrap_or(&part["source"]["url"]),
        Some("input_image") => &part["image_url"],
        Some("image_url") => &part["image_url"]["url"],
        _ => &inline?["data"],
    };
    data.as_str().map(|data| data.split_once(";base64,").map_or(data, |(_, base64)| base64))
}

fn replace_image(part: &mut Value, Image { media_type, bytes }: &Image) {
    let data = BASE64_STANDARD.encode(bytes);
    let url = || json!(format!("data:{media_type};base64,{data}"));
    match part["type"].as_str() {
        Some("image") => part["source"] = json!({"type": "base64", "media_type": media_type, "data": data}),
        Some("input_image") => part["image_url"] = url(),
        Some("image_url") => part["image_url"]["url"] = url(),
        _ => part["inlineData"] = json!({"mimeType": media_type, "data": data}),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(api: Api, messages: Value, edit: impl FnOnce(&mut History)) -> Value {
        let mut history = History { api, messages: serde_json::from_value(messages).unwrap() };
        edit(&mut history);
        history.messages.into()
    }

    #[test]
    fn an_image_is_found_in_a_prompt_and_in_a_result_of_every_api() {
        let url = "data:image/png;base64,T0xE";
        let block = json!({"type": "image", "source": {"type": "base64", "data": "T0xE"}});
        for (api, message) in [
            (Api::AnthropicMessages, json!({"content": [block]})),
            (Api::AnthropicMessages, json!({"content": [{"type": "tool_result", "content": [block]}]})),
            (Api::OpenaiResponses, json!({"content": [{"type": "input_image", "image_url": url}]})),
            (Api::OpenaiResponses, json!({"output": [{"type": "input_image", "image_url": url}]})),
            (Api::OpenaiChat, json!({"content": [{"type": "image_url", "image_url": {"url": url}}]})),
            (Api::Gemini, json!({"parts": [{"inlineData": {"mimeType": "image/png", "data": "T0xE"}}]})),
        ] {
            let messages = json!([message, {"role": "assistant"}, message]);
            let mut edit = |data: &str, is_new| match (data, is_new) {
                ("T0xE", true) => ImageEdit::Drop("GONE"),
                ("T0xE", false) => ImageEdit::Replace(Image { media_type: "image/jpeg", bytes: "NEW".into() }),
                _ => ImageEdit::Keep,
            };
            let after = edited(api, messages, |history| history.edit_images(&mut edit));
            let old = after[0].to_string();
            let new = after[2].to_string();
            assert!(old.contains("TkVX") && old.contains("image/jpeg") && !old.contains("T0xE"), "{old}");
            assert!(new.contains("GONE") && !new.contains("image"), "{new}");
        }
    }

    #[test]
    fn only_the_texts_of_the_user_and_of_tools_are_edited() {
        let messages = json!([
            {"role": "system", "content": "kept"},
            {"role": "user", "content": [{"type": "text", "text": "a"}, {"type": "tool_result", "content": "b"}]},
            {"role": "assistant", "content": "kept"},
            {"type": "function_call_output", "call_id": "kept", "output": "c"},
            {"role": "user", "parts": [{"functionResponse": {"name": "kept", "response": {"output": "d"}}}]},
        ]);
        let mut seen = String::new();
        edited(Api::OpenaiChat, messages, |history| history.edit_texts(&mut |text| seen.push_str(text)));
        assert_eq!(seen, "abcd");
    }

    #[test]
    fn dropped_reasoning_leaves_a_valid_conversation() {
        let without_bad = |api, messages| {
            edited(api, messages, |history| history.drop_reasoning(&mut |signature| signature == "bad"))
        };
        let thought =
            |signature| json!({"role": "assistant", "content": [{"type": "thinking", "signature": signature}]});
        let after = without_bad(Api::AnthropicMessages, json!([thought("bad"), thought("good")]));
        assert_eq!((&after[0]["content"][0]["type"], &after[1]), (&json!("text"), &thought("good")));

        let call = json!({"type": "function_call", "id": "fc_1"});
        let items =
            json!([{"type": "reasoning", "encrypted_content": "bad"}, call, {"type": "function_call_output"}, call]);
        assert_eq!(
            without_bad(Api::OpenaiResponses, items),
            json!([{"type": "function_call"}, {"type": "function_call_output"}, call])
        );
    }

    #[test]
    fn the_first_call_of_each_answer_ends_up_signed() {
        let signed = |api, messages| {
            edited(api, messages, |history| _ = history.sign_calls(&mut |signature| signature == "bad"))
        };
        let after = signed(Api::OpenaiChat, json!([{"tool_calls": [{"function": {}}, {"function": {}}]}]));
        assert_eq!(after[0]["tool_calls"][0]["extra_content"]["google"]["thought_signature"], UNSIGNED);
        assert_eq!(after[0]["tool_calls"][1], json!({"function": {}}));
        let answer = |signature| json!({"parts": [{"functionCall": {}, "thoughtSignature": signature}]});
        assert_eq!(
            signed(Api::Gemini, json!([answer("bad"), answer("good")])),
            json!([answer(UNSIGNED), answer("good")])
        );
    }
}
