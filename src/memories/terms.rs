//! What a record is indexed by: its words, in any script, and its attributes.

use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::facts;
use crate::store::{MemoryRecord, RecordBody};

/// No English word is longer, and the stemmer's time grows with the square of the length.
const MAX_STEMMED_CHARS: usize = 48;

/// The title, and the text of each part.
pub fn texts(body: &RecordBody) -> impl Iterator<Item = &str> {
    body.title.as_deref().into_iter().chain(body.content.iter().filter_map(|part| part["text"].as_str()))
}

pub fn of_record(MemoryRecord { kind, body, .. }: &MemoryRecord) -> BTreeSet<String> {
    let words = texts(body).flat_map(words);
    let attributes = body.attributes.iter().filter_map(|(name, value)| of_attribute(name, value));
    words.chain(attributes).chain(facts::series(body)).chain([of_type(kind)]).collect()
}

pub fn of_type(kind: &str) -> String {
    format!("#type {kind}")
}

/// Only a text or a boolean has one. No word has its punctuation.
pub fn of_attribute(name: &str, value: &Value) -> Option<String> {
    (value.is_string() || value.is_boolean()).then(|| format!("={name}={value}"))
}

/// Without case, accents or English endings. Of a script that has no spaces, each character and each pair is a word.
pub fn words(text: &str) -> Vec<String> {
    // Only the accents of Latin, Greek and Cyrillic letters go. Other scripts' marks are vowels.
    let is_accent = |letter: &char| ('\u{300}'..='\u{36f}').contains(letter);
    let plain: Vec<char> = text.nfkd().flat_map(char::to_lowercase).filter(|mark| !is_accent(mark)).nfc().collect();
    let stemmer = Stemmer::create(Algorithm::English);
    let mut words = Vec::new();
    for word in plain.split(|letter| !letter.is_alphanumeric() && !is_combining_mark(*letter)) {
        for run in word.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)) {
            if is_unspaced(run[0]) {
                words.extend(run.windows(2).chain(run.windows(1)).map(String::from_iter));
            } else if run.len() > MAX_STEMMED_CHARS {
                words.push(String::from_iter(run));
            } else {
                words.push(stemmer.stem(&String::from_iter(run).replace('ς', "σ")).into_owned());
            }
        }
    }
    words
}

/// Thai, Lao, Tibetan, Myanmar, Khmer, Japanese and Chinese, and Korean, whose particles cling to its words.
fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3005}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{3ffff}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_word_is_found_however_it_is_written() {
        for (text, asked) in [
            ("She deploys on Fridays.", "deploying friday"),
            ("Cafe\u{301} in ZÜRICH", "café zurich"),
            ("ΟΔΟΣ Москва", "οδός МОСКВА"),
            ("ＡＢＣ１２３", "abc123"),
            ("彼女は東京に住んでいます", "東京"),
            ("客户喜欢邮件", "邮件"),
            ("서울에서 만났다", "서울"),
            ("ลูกค้าชอบอีเมล", "อีเมล"),
            ("ग्राहक को ईमेल पसंद है", "ईमेल"),
            ("العميل يفضل البريد", "البريد"),
        ] {
            let held = words(text);
            let asked = words(asked);
            assert!(!asked.is_empty() && asked.iter().all(|word| held.contains(word)), "{asked:?} in {held:?}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn no_text_makes_the_term_of_an_attribute_or_a_key(text in "\\PC{0,40}") {
            prop_assert!(words(&text).iter().all(|word| !word.is_empty() && !word.contains(['=', '#', ' '])));
        }
    }
}
