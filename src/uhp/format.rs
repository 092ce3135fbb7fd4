//! A JSON schema that a turn's answer must fit.

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use serde_json::Value;

use crate::text::clip;

const MAX_SCHEMA_BYTES: usize = 64 * 1024;
const LOCATION: &str = "urn:uhp:format";

pub struct Format {
    schemas: Schemas,
    root: SchemaIndex,
}

impl Format {
    /// Compiles a schema. A `$ref` can reach nothing outside the schema.
    pub fn compile(schema: &Value) -> Result<Self, String> {
        let mut compiler = Compiler::new();
        let mut schemas = Schemas::new();
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let explain = |error: boon::CompileError| clip(&format!("{error:#}"), 500);
        compiler.add_resource(LOCATION, schema.clone()).map_err(explain)?;
        let root = compiler.compile(LOCATION, &mut schemas).map_err(explain)?;
        Ok(Self { schemas, root })
    }

    /// Whether a task may ask for this schema. The error completes a sentence that starts with its field.
    pub fn check(schema: &Value) -> Result<(), String> {
        let rule = format!("must be a JSON schema of at most {MAX_SCHEMA_BYTES} bytes");
        if !schema.is_object() || schema.to_string().len() > MAX_SCHEMA_BYTES {
            return Err(rule);
        }
        Self::compile(schema).map(drop).map_err(|why| format!("{rule}: {why}"))
    }

    /// The JSON in `answer`, which models like to put in a fence or after a sentence, or what is wrong.
    pub fn extract<'a>(&self, answer: &'a str) -> Result<&'a str, String> {
        let fenced = answer.split("```").nth(1).map(|block| block.trim_start_matches(char::is_alphabetic));
        let braced = answer.find('{').zip(answer.rfind('}')).and_then(|(start, end)| answer.get(start..=end));
        let mut candidates = [Some(answer), fenced, braced].into_iter().flatten().map(str::trim);
        let (text, value) =
            candidates.find_map(|text| Some((text, serde_json::from_str(text).ok()?))).ok_or("it is not JSON")?;
        self.schemas.validate(&value, self.root).map(|()| text).map_err(|error| clip(&format!("{error:#}"), 800))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn json_is_found_and_checked() {
        let format = Format::compile(&json!({"type": "object", "required": ["a"]})).unwrap();
        for answer in [" {\"a\":1}\n", "Here:\n```json\n{\"a\":1}\n```", "It is {\"a\":1}."] {
            assert_eq!(format.extract(answer), Ok("{\"a\":1}"));
        }
        assert!(format.extract("{}").unwrap_err().contains("'a'"));
        assert!(format.extract("} no {").is_err());
    }

    #[test]
    fn a_schema_reads_no_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "{}").unwrap();
        assert!(Format::compile(&json!({"$ref": format!("file://{}", file.path().display())})).is_err());
    }
}
