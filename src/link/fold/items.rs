//! The life of output items: added, extended, done.

use std::collections::HashMap;

use super::Stream;
use crate::link::Frame;
use crate::uhp::{
    Annotation, Citation, EventBody, Item, ItemBody, ItemStatus, MAX_PIECE_BYTES, Part, Position, Question, Response,
    Text, id,
};

/// A finished text is repeated in several events, so a piece pays even for a short one.
const MIN_PIECE_BYTES: usize = 2048;
/// An open text is spilled before it outgrows one piece.
const MAX_TAIL_BYTES: usize = MAX_PIECE_BYTES * 3 / 4;

#[derive(Default)]
pub(super) struct OpenItems {
    /// The adapter's name for each unfinished item, and its index in the output.
    by_name: HashMap<String, usize>,
    /// A finished message that may be the last, and so stays open for the turn's citations.
    held: Option<usize>,
}

impl OpenItems {
    pub(super) fn apply(&mut self, frame: &Frame, response: &mut Response, stream: &mut Stream) {
        let mut output = Output { response, stream };
        match frame {
            Frame::Text { item, delta } if !delta.is_empty() => {
                let index = self.reopen(item, message(), &mut output);
                output.extend(index, delta);
            }
            Frame::Reasoning { item, delta } if !delta.is_empty() => {
                let index = self.reopen(item, ItemBody::Reasoning { summary: Vec::new() }, &mut output);
                output.extend(index, delta);
            }
            Frame::ToolCall { item, call_id, name } => {
                let body =
                    ItemBody::FunctionCall { call_id: call_id.clone(), name: name.clone(), arguments: Text::default() };
                self.open(item, body, &mut output);
            }
            Frame::Arguments { item, delta } if !delta.is_empty() => {
                if let Some(&index) = self.by_name.get(item)
                    && matches!(output.response.output[index].body, ItemBody::FunctionCall { .. })
                {
                    output.extend(index, delta);
                }
            }
            Frame::Done { item } => match self.by_name.remove(item) {
                Some(index)
                    if matches!(output.response.output[index..], [Item { body: ItemBody::Message { .. }, .. }]) =>
                {
                    self.held = Some(index);
                }
                Some(index) => output.close(index, ItemStatus::Completed),
                None => {}
            },
            Frame::Cut => self.cut(&mut output),
            Frame::ToolResult { call_id, output: text } => {
                self.let_go(&mut output);
                output.stream.text_bytes += text.len();
                let mut text = Text::from(text.as_str());
                output.stream.spill(&mut text, MIN_PIECE_BYTES);
                let index = output.add(ItemBody::FunctionCallOutput { call_id: call_id.clone(), output: text });
                output.close(index, ItemStatus::Completed);
            }
            _ => {}
        }
    }

    /// Closes every item. Citations go on the closing message, which is empty if there was none.
    pub(super) fn finish(
        &mut self,
        citations: &[Citation],
        question: Option<Question>,
        response: &mut Response,
        stream: &mut Stream,
    ) {
        let mut output = Output { response, stream };
        self.cut(&mut output);
        // A client that shows only messages must show the question too.
        if let Some(Question { prompt, function: None, .. }) = &question
            && !(self.held.is_some() && output.response.answer().is_some_and(|answer| answer.contains(prompt)))
        {
            self.let_go(&mut output);
            let index = *self.held.insert(output.add(message()));
            output.extend(index, prompt);
        }
        if !citations.is_empty() {
            let index = *self.held.get_or_insert_with(|| output.add(message()));
            citations.iter().for_each(|citation| output.cite(index, citation));
        }
        self.let_go(&mut output);
        if let Some(question) = question {
            let index = output.add(ItemBody::InputRequest(question));
            output.close(index, ItemStatus::Completed);
        }
    }

    fn cut(&mut self, output: &mut Output<'_>) {
        let mut indexes: Vec<_> = self.by_name.drain().map(|(_, index)| index).collect();
        indexes.sort_unstable();
        indexes.into_iter().for_each(|index| output.close(index, ItemStatus::Incomplete));
    }

    fn let_go(&mut self, output: &mut Output<'_>) {
        if let Some(index) = self.held.take() {
            output.close(index, ItemStatus::Completed);
        }
    }

    /// The open item called `name` if it is of `body`'s kind, or else a new one.
    fn reopen(&mut self, name: &str, body: ItemBody, output: &mut Output<'_>) -> usize {
        use std::mem::discriminant;
        match self.by_name.get(name) {
            Some(&index) if discriminant(&output.response.output[index].body) == discriminant(&body) => index,
            _ => self.open(name, body, output),
        }
    }

    fn open(&mut self, name: &str, body: ItemBody, output: &mut Output<'_>) -> usize {
        if let Some(displaced) = self.by_name.remove(name) {
            output.close(displaced, ItemStatus::Incomplete);
        }
        self.let_go(output);
        let index = output.add(body);
        self.by_name.insert(name.to_owned(), index);
        index
    }
}

fn message() -> ItemBody {
    ItemBody::Message { role: "assistant", content: Vec::new() }
}

/// Changes the response and says so in the stream, always both.
struct Output<'a> {
    response: &'a mut Response,
    stream: &'a mut Stream,
}

impl Output<'_> {
    fn add(&mut self, body: ItemBody) -> usize {
        let output_index = self.response.output.len();
        let numbered = |prefix| id::item(prefix, &self.response.id, output_index);
        let id = match body {
            ItemBody::Message { .. } => numbered("msg"),
            ItemBody::Reasoning { .. } => numbered("rs"),
            ItemBody::FunctionCall { .. } => numbered("fc"),
            ItemBody::FunctionCallOutput { .. } => numbered("fco"),
            ItemBody::InputRequest(_) => id::input_request(&self.response.id),
        };
        let mut item = Item { id, status: ItemStatus::InProgress, body };
        self.stream.emit("response.output_item.added", EventBody::Item { output_index, item: &item });

        let at = position(&item.id, &item.body, output_index);
        match &mut item.body {
            ItemBody::Message { content, .. } => {
                content.push(Part::OutputText { text: Text::default(), annotations: Vec::new() });
                self.stream.emit("response.content_part.added", EventBody::Part { at, part: &content[0] });
            }
            ItemBody::Reasoning { summary } => {
                summary.push(Part::SummaryText { text: Text::default() });
                self.stream.emit("response.reasoning_summary_part.added", EventBody::Part { at, part: &summary[0] });
            }
            ItemBody::FunctionCall { .. } | ItemBody::FunctionCallOutput { .. } | ItemBody::InputRequest(_) => {}
        }
        self.response.output.push(item);
        output_index
    }

    fn extend(&mut self, index: usize, delta: &str) {
        let item = &mut self.response.output[index];
        let kind = match item.body {
            ItemBody::Message { .. } => "response.output_text.delta",
            ItemBody::Reasoning { .. } => "response.reasoning_summary_text.delta",
            ItemBody::FunctionCall { .. } => "response.function_call_arguments.delta",
            ItemBody::FunctionCallOutput { .. } | ItemBody::InputRequest(_) => return,
        };
        let Some(text) = item.body.text_mut() else { return };
        self.stream.text_bytes += delta.len();
        let mut added = Text::from(delta);
        self.stream.spill(&mut added, MAX_TAIL_BYTES);
        if added.tail().0.is_empty() {
            self.stream.spill(text, 0);
            text.push_spilled(&added);
        } else {
            text.push_str(delta);
            self.stream.spill(text, MAX_TAIL_BYTES);
        }
        self.stream.emit(kind, EventBody::Delta { at: position(&item.id, &item.body, index), delta: &added });
    }

    /// The citation covers the first mention of the file's name after any pieces, or else nothing at the text's end.
    fn cite(&mut self, index: usize, citation: &Citation) {
        let item = &mut self.response.output[index];
        let at = position(&item.id, &item.body, index);
        let ItemBody::Message { content, .. } = &mut item.body else { return };
        let Part::OutputText { text, annotations } = &mut content[0] else { return };
        let (tail, chars_in_pieces) = text.tail();
        let (before, mention) =
            tail.find(&citation.filename).map_or((tail, ""), |start| (&tail[..start], &citation.filename));
        let start_index = chars_in_pieces + before.chars().count();
        let annotation =
            Annotation { citation: citation.clone(), start_index, end_index: start_index + mention.chars().count() };
        let body = EventBody::Annotation { at, annotation_index: annotations.len(), annotation: &annotation };
        self.stream.emit("response.output_text.annotation.added", body);
        annotations.push(annotation);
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
        if let Some(text) = item.body.text_mut() {
            self.stream.spill(text, MIN_PIECE_BYTES);
        }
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
            ItemBody::FunctionCallOutput { .. } | ItemBody::InputRequest(_) => {}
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
