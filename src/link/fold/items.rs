//! The life of output items: added, extended, done.

use std::collections::HashMap;

use super::Stream;
use crate::link::Frame;
use crate::uhp::{EventBody, Item, ItemBody, ItemStatus, Part, Position, Response, id};

/// The unfinished items: the adapter's name for each, and its index in the output.
#[derive(Default)]
pub(super) struct OpenItems(HashMap<String, usize>);

impl OpenItems {
    pub(super) fn apply(&mut self, frame: &Frame, response: &mut Response, stream: &mut Stream) {
        let mut output = Output { response, stream };
        match frame {
            Frame::Text { item, delta } if !delta.is_empty() => {
                let index =
                    self.reopen(item, ItemBody::Message { role: "assistant", content: Vec::new() }, &mut output);
                output.extend(index, delta);
            }
            Frame::Reasoning { item, delta } if !delta.is_empty() => {
                let index = self.reopen(item, ItemBody::Reasoning { summary: Vec::new() }, &mut output);
                output.extend(index, delta);
            }
            Frame::ToolCall { item, call_id, name } => {
                let body =
                    ItemBody::FunctionCall { call_id: call_id.clone(), name: name.clone(), arguments: String::new() };
                self.open(item, body, &mut output);
            }
            Frame::Arguments { item, delta } if !delta.is_empty() => {
                if let Some(&index) = self.0.get(item)
                    && matches!(output.response.output[index].body, ItemBody::FunctionCall { .. })
                {
                    output.extend(index, delta);
                }
            }
            Frame::Done { item } => {
                if let Some(index) = self.0.remove(item) {
                    output.close(index, ItemStatus::Completed);
                }
            }
            Frame::Cut => {
                let mut indexes: Vec<_> = self.0.drain().map(|(_, index)| index).collect();
                indexes.sort_unstable();
                indexes.into_iter().for_each(|index| output.close(index, ItemStatus::Incomplete));
            }
            Frame::ToolResult { call_id, output: text } => {
                let index = output.add(ItemBody::FunctionCallOutput { call_id: call_id.clone(), output: text.clone() });
                output.close(index, ItemStatus::Completed);
            }
            _ => {}
        }
    }

    /// The open item called `name` if it is of `body`'s kind, or else a new one.
    fn reopen(&mut self, name: &str, body: ItemBody, output: &mut Output<'_>) -> usize {
        use std::mem::discriminant;
        match self.0.get(name) {
            Some(&index) if discriminant(&output.response.output[index].body) == discriminant(&body) => index,
            _ => self.open(name, body, output),
        }
    }

    fn open(&mut self, name: &str, body: ItemBody, output: &mut Output<'_>) -> usize {
        if let Some(displaced) = self.0.remove(name) {
            output.close(displaced, ItemStatus::Incomplete);
        }
        let index = output.add(body);
        self.0.insert(name.to_owned(), index);
        index
    }
}

/// Changes the response and says so in the stream, always both.
struct Output<'a> {
    response: &'a mut Response,
    stream: &'a mut Stream,
}

impl Output<'_> {
    fn add(&mut self, body: ItemBody) -> usize {
        let output_index = self.response.output.len();
        let prefix = match body {
            ItemBody::Message { .. } => "msg",
            ItemBody::Reasoning { .. } => "rs",
            ItemBody::FunctionCall { .. } => "fc",
            ItemBody::FunctionCallOutput { .. } => "fco",
        };
        let mut item =
            Item { id: id::item(prefix, &self.response.id, output_index), status: ItemStatus::InProgress, body };
        self.stream.emit("response.output_item.added", EventBody::Item { output_index, item: &item });

        let at = position(&item.id, &item.body, output_index);
        match &mut item.body {
            ItemBody::Message { content, .. } => {
                content.push(Part::OutputText { text: String::new(), annotations: Vec::new() });
                self.stream.emit("response.content_part.added", EventBody::Part { at, part: &content[0] });
            }
            ItemBody::Reasoning { summary } => {
                summary.push(Part::SummaryText { text: String::new() });
                self.stream.emit("response.reasoning_summary_part.added", EventBody::Part { at, part: &summary[0] });
            }
            ItemBody::FunctionCall { .. } | ItemBody::FunctionCallOutput { .. } => {}
        }
        self.response.output.push(item);
        output_index
    }

    fn extend(&mut self, index: usize, delta: &str) {
        let item = &mut self.response.output[index];
        let kind = match &mut item.body {
            ItemBody::Message { content, .. } => {
                content[0].push_str(delta);
                "response.output_text.delta"
            }
            ItemBody::Reasoning { summary } => {
                summary[0].push_str(delta);
                "response.reasoning_summary_text.delta"
            }
            ItemBody::FunctionCall { arguments, .. } => {
                arguments.push_str(delta);
                "response.function_call_arguments.delta"
            }
            ItemBody::FunctionCallOutput { .. } => return,
        };
        self.stream.emit(kind, EventBody::Delta { at: position(&item.id, &item.body, index), delta });
    }

    fn close(&mut self, index: usize, status: ItemStatus) {
        // Anthropic streams nothing for a call without arguments, and clients parse them as JSON.
        if status == ItemStatus::Completed
            && matches!(&self.response.output[index].body, ItemBody::FunctionCall { arguments, .. } if arguments.is_empty())
        {
            self.extend(index, "{}");
        }
        let item = &mut self.response.output[index];
        item.status = status;
        let at = position(&item.id, &item.body, index);
        match &item.body {
            ItemBody::Message { content, .. } => {
                self.stream.emit("response.output_text.done", EventBody::Text { at, text: content[0].text() });
                self.stream.emit("response.content_part.done", EventBody::Part { at, part: &content[0] });
            }
            ItemBody::Reasoning { summary } => {
                self.stream.emit("response.reasoning_summary_part.done", EventBody::Part { at, part: &summary[0] });
            }
            ItemBody::FunctionCall { name, arguments, .. } => {
                self.stream.emit("response.function_call_arguments.done", EventBody::Arguments { at, name, arguments });
            }
            ItemBody::FunctionCallOutput { .. } => {}
        }
        self.stream.emit("response.output_item.done", EventBody::Item { output_index: index, item });
    }
}

/// Every message and every summary has exactly one part.
fn position<'a>(item_id: &'a str, body: &ItemBody, output_index: usize) -> Position<'a> {
    Position {
        item_id,
        output_index,
        content_index: matches!(body, ItemBody::Message { .. }).then_some(0),
        summary_index: matches!(body, ItemBody::Reasoning { .. }).then_some(0),
    }
}
