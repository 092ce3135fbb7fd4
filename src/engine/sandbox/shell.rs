//! Splits a command line into simple commands and their words. It expands nothing.

#[derive(Debug, Default)]
pub struct Word {
    /// Without its quotes.
    pub text: String,
    /// Where it starts in the line.
    pub start: usize,
}

#[derive(Debug, Default)]
pub struct Simple {
    pub words: Vec<Word>,
    /// Whether its output goes to a file.
    pub redirects: bool,
}

impl Simple {
    /// The program and its arguments, after any keywords and assignments.
    pub fn call(&self) -> Vec<&str> {
        let is_preamble =
            |word: &&str| word.contains('=') || ["then", "else", "do", "{", "!", "exec", "command"].contains(word);
        self.texts().skip_while(is_preamble).collect()
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(|word| word.text.as_str())
    }
}

#[derive(Debug, Default)]
pub struct Script {
    pub commands: Vec<Simple>,
    /// Whether it has syntax that this reading may get wrong, so that nothing should be allowed by it.
    pub is_intricate: bool,
}

#[derive(Default)]
struct Reader {
    script: Script,
    command: Simple,
    word: Option<Word>,
    awaits_delimiter: bool,
    delimiters: Vec<String>,
}

impl Reader {
    fn word(&mut self, start: usize) -> &mut String {
        &mut self.word.get_or_insert_with(|| Word { start, ..Word::default() }).text
    }

    fn end_word(&mut self) {
        match self.word.take() {
            Some(word) if std::mem::take(&mut self.awaits_delimiter) => {
                self.delimiters.push(word.text.trim_start_matches('-').into())
            }
            word => self.command.words.extend(word),
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        if !self.command.words.is_empty() || self.command.redirects {
            self.script.commands.push(std::mem::take(&mut self.command));
        }
    }
}

pub fn parse(line: &str) -> Script {
    let mut reader = Reader::default();
    let mut quote = None;
    let mut next = 0;
    while let Some(letter) = line[next..].chars().next() {
        let start = next;
        next += letter.len_utf8();
        let rest = &line[next..];
        match (quote, letter) {
            (Some(open), _) if letter == open => quote = None,
            (None | Some('"'), '\\') => {
                let escaped = rest.chars().next();
                next += escaped.map_or(0, char::len_utf8);
                if let Some(escaped) = escaped.filter(|escaped| *escaped != '\n') {
                    reader.word(start).push(escaped);
                }
            }
            (None | Some('"'), '$') => {
                reader.script.is_intricate |= rest.starts_with(['\'', '{', '[', '(', '\\']);
                reader.word(start).push(letter);
            }
            (Some(_), _) => reader.word(start).push(letter),
            (None, '\'' | '"') => (quote, _) = (Some(letter), reader.word(start)),
            (None, '#') if reader.word.is_none() => next += rest.find('\n').unwrap_or(rest.len()),
            (None, ' ' | '\t') => reader.end_word(),
            (None, '\n') => {
                reader.end_command();
                for delimiter in reader.delimiters.drain(..) {
                    for text in line[next..].split_inclusive('\n') {
                        next += text.len();
                        if text.trim() == delimiter {
                            break;
                        }
                    }
                }
            }
            (None, '>') => {
                reader.end_word();
                let joins_streams = ["&1", "&2"].iter().filter_map(|stream| rest.strip_prefix(stream));
                if joins_streams
                    .into_iter()
                    .any(|after| after.is_empty() || after.starts_with([' ', '\n', ';', '|', '&']))
                {
                    next += 2;
                } else {
                    reader.command.redirects = true;
                }
            }
            (None, '<') => {
                reader.end_word();
                let more = rest.len() - rest.trim_start_matches('<').len();
                (next, reader.awaits_delimiter) = (next + more, more == 1);
                reader.script.is_intricate |= more > 0;
            }
            (None, ';' | '|' | '&' | '(' | ')' | '`') => {
                reader.script.is_intricate |= matches!(letter, '(' | ')' | '`');
                reader.end_command();
            }
            (None, _) => reader.word(start).push(letter),
        }
    }
    reader.end_command();
    reader.script.is_intricate |= quote.is_some();
    reader.script
}
