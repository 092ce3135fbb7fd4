//! Reads a JSON object that may have no field but those that are asked for.

use axum::http::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::uhp::ApiError;

pub struct Strict {
    fields: Map<String, Value>,
    /// The object's path in the body. It ends in a dot, unless it is empty.
    path: String,
    known: Vec<&'static str>,
}

impl Strict {
    pub fn new(fields: Map<String, Value>) -> Self {
        Self { fields, path: String::new(), known: Vec::new() }
    }

    pub fn ignore(&mut self, names: &[&str]) {
        self.fields.retain(|name, _| !names.contains(&name.as_str()));
    }

    /// Removes a field and reads it. `name` is in snake case. Its camel-case form, in which it is read back, counts if
    /// it is absent.
    pub fn take<T: DeserializeOwned>(&mut self, name: &'static str, kind: &str) -> Result<Option<T>, ApiError> {
        self.known.push(name);
        let mut words = name.split('_');
        let first = words.next().unwrap_or_default().to_owned();
        let camel = words.fold(first, |camel, word| camel + &word[..1].to_uppercase() + &word[1..]);
        let written = self.fields.shift_remove(name);
        let read_back = self.fields.shift_remove(&camel);
        let value = written.or(read_back).unwrap_or_default();
        serde_json::from_value(value)
            .map_err(|_| ApiError::invalid_field(&self.param(name), &format!("must be {kind}")))
    }

    /// Takes a string. An empty one counts as none.
    pub fn text(&mut self, name: &'static str, max_bytes: usize) -> Result<Option<String>, ApiError> {
        match self.take::<String>(name, "a string")? {
            Some(text) if text.len() > max_bytes => {
                Err(self.unusable(name, &format!("must have at most {max_bytes} bytes")))
            }
            text => Ok(text.filter(|text| !text.is_empty())),
        }
    }

    pub fn count(&mut self, name: &'static str, max: u32) -> Result<Option<u32>, ApiError> {
        match self.take::<f64>(name, "an integer")? {
            Some(number) if number.fract() != 0.0 || !(1.0..=max.into()).contains(&number) => {
                Err(self.unusable(name, &format!("must be an integer from 1 to {max}")))
            }
            number => Ok(number.map(|number| number as u32)),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.fields.contains_key(name)
    }

    /// The fields that have not been taken.
    pub fn rest(&self) -> Value {
        Value::Object(self.fields.clone())
    }

    pub fn object(&mut self, name: &'static str) -> Result<Option<Self>, ApiError> {
        let fields = self.take(name, "an object")?;
        Ok(fields.map(|fields| Self { path: format!("{}.", self.param(name)), ..Self::new(fields) }))
    }

    pub fn objects(&mut self, name: &'static str, max: usize) -> Result<Vec<Self>, ApiError> {
        let objects: Vec<Map<String, Value>> = self.take(name, "an array of objects")?.unwrap_or_default();
        if objects.len() > max {
            return Err(self.unusable(name, &format!("can have at most {max} entries")));
        }
        let nested = |(index, fields)| Self { path: format!("{}[{index}].", self.param(name)), ..Self::new(fields) };
        Ok(objects.into_iter().enumerate().map(nested).collect())
    }

    pub fn param(&self, name: &str) -> String {
        format!("{}{name}", self.path)
    }

    /// The error for a value of the right type that cannot be kept.
    pub fn unusable(&self, name: &str, problem: &str) -> ApiError {
        ApiError { status: StatusCode::UNPROCESSABLE_ENTITY, ..ApiError::invalid_field(&self.param(name), problem) }
    }

    /// The error for this object itself, if it cannot be kept.
    pub fn unusable_whole(&self, problem: &str) -> ApiError {
        Self::new(Map::new()).unusable(self.path.trim_end_matches('.'), problem)
    }

    /// Refuses a field that was not taken.
    pub fn finish(&self) -> Result<(), ApiError> {
        let Some(unknown) = self.fields.keys().next() else { return Ok(()) };
        let start = unknown[..unknown.floor_char_boundary(64)].to_lowercase();
        let likeness = |known: &str| strsim::sorensen_dice(&start.replace('_', ""), &known.replace('_', ""));
        let closest =
            self.known.iter().filter(|known| likeness(known) >= 0.3).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let hint = closest.map(|known| format!("; the closest is '{known}'")).unwrap_or_default();
        Err(self.unusable(unknown, &format!("is not a field here{hint}")))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(fields: Value) -> Result<Option<String>, ApiError> {
        let mut strict = Strict::new(fields.as_object().unwrap().clone());
        strict.text("name", 9)?;
        let model = strict.text("default_model", 9)?;
        strict.finish().map(|()| model)
    }

    #[test]
    fn the_written_spelling_wins_over_the_one_that_was_read() {
        assert_eq!(read(json!({"defaultModel": "old"})).unwrap().unwrap(), "old");
        assert_eq!(read(json!({"defaultModel": "old", "default_model": "new"})).unwrap().unwrap(), "new");
        assert_eq!(read(json!({"defaultModel": "old", "default_model": null})).unwrap(), None);
    }

    #[test]
    fn an_unknown_field_is_refused_with_its_nearest() {
        for typo in ["model", "defualt_model"] {
            assert!(read(json!({typo: "m"})).unwrap_err().error.message.contains("'default_model'"), "{typo}");
        }
        assert_eq!(read(json!({"zzz": 1})).unwrap_err().error.message, "'zzz' is not a field here.");
    }
}
