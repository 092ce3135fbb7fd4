//! Files in a task's input.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use bytes::Bytes;
use data_url::DataUrl;
use serde_json::Value;

use super::ApiError;

/// The limits on a name and a path. They are under Linux's 255 and 4096, with room for a number that tells two files
/// apart.
const MAX_NAME_BYTES: usize = 240;
const MAX_PATH_BYTES: usize = 1024;

#[derive(Debug, PartialEq)]
pub struct InputFile {
    /// The name that the request gives it. An upload has a name of its own to fall back on.
    pub filename: Option<String>,
    pub source: FileSource,
    pub is_image: bool,
    /// Where the request names it.
    pub param: String,
}

#[derive(Debug, PartialEq)]
pub enum FileSource {
    Inline(Bytes),
    Upload(String),
}

impl InputFile {
    /// Reads `part`, which is an `input_file` or an `input_image`.
    pub(super) fn parse(part: &Value, path: &str) -> Result<Self, ApiError> {
        let is_image = part["type"] == "input_image";
        let inline = if is_image && part["file_data"].is_null() { "image_url" } else { "file_data" };
        let text = |field: &str| match part[field].get("url").unwrap_or(&part[field]) {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text.as_str())),
            _ => Err(ApiError::invalid_field(&format!("{path}.{field}"), "must be a string")),
        };
        let mut filename = text("filename")?.filter(|name| !name.is_empty()).map(str::to_owned);
        let (source, field) = match (text("file_id")?.filter(|id| !id.is_empty()), text(inline)?) {
            (Some(id), None | Some("")) => (FileSource::Upload(id.to_owned()), "file_id"),
            (None, Some(data)) => {
                let problem = "must be a data URL or base64; this server fetches no other URL";
                let (bytes, subtype) =
                    decode(data).ok_or_else(|| ApiError::invalid_field(&format!("{path}.{inline}"), problem))?;
                filename.get_or_insert_with(|| {
                    format!("{}{}", if is_image { "image" } else { "file" }, extension(&subtype))
                });
                (FileSource::Inline(bytes.into()), inline)
            }
            _ => return Err(ApiError::invalid_field(path, &format!("needs either file_id or {inline}"))),
        };
        Ok(Self { filename, source, is_image, param: format!("{path}.{field}") })
    }
}

/// The bytes, and the media subtype if it is given.
fn decode(data: &str) -> Option<(Vec<u8>, String)> {
    match DataUrl::process(data) {
        // A fragment would be the rest of the file, cut off at a `#` that was not escaped.
        Ok(url) => match url.decode_to_vec().ok()? {
            (bytes, None) => Some((bytes, url.mime_type().subtype.clone())),
            (_, Some(_)) => None,
        },
        Err(_) => Some((STANDARD_PAD_INDIFFERENT.decode(data.replace(['\r', '\n'], "")).ok()?, String::new())),
    }
}

fn extension(subtype: &str) -> String {
    match subtype {
        "plain" => ".txt".into(),
        "csv" | "gif" | "html" | "jpeg" | "json" | "pdf" | "png" | "webp" | "zip" => format!(".{subtype}"),
        _ => String::new(),
    }
}

/// Where in the workspace a file of this name goes. A name that would lead elsewhere, as one with
/// the sender's own folders does, keeps only its last part.
pub fn workspace_path(filename: &str) -> String {
    let filename = filename.replace('\0', "");
    let names: Vec<_> = filename.split(['/', '\\']).filter(|name| !matches!(*name, "" | ".")).collect();
    let is_relative = !filename.starts_with(['/', '\\']) && !names.first().is_some_and(|drive| drive.ends_with(':'));
    let kept = if is_relative && !names.contains(&"..") && filename.len() <= MAX_PATH_BYTES {
        0
    } else {
        names.len().saturating_sub(1)
    };
    match &names[kept..] {
        [] | [".."] => "file".to_owned(),
        names => names.iter().map(|name| shorten(name)).collect::<Vec<_>>().join("/"),
    }
}

/// Cuts a name that is too long. It keeps the end, where the extension is.
fn shorten(name: &str) -> String {
    const END_BYTES: usize = 16;
    if name.len() <= MAX_NAME_BYTES {
        return name.to_owned();
    }
    [
        &name[..name.floor_char_boundary(MAX_NAME_BYTES - END_BYTES)],
        &name[name.ceil_char_boundary(name.len() - END_BYTES)..],
    ]
    .concat()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn inline_data_comes_in_several_forms() {
        for data in [
            "data:text/plain;base64,aGk=",
            "data:text/plain;charset=utf-8;base64,aG\nk",
            "data:,h%69",
            "aGk=",
            "aG\r\nk",
        ] {
            let file = InputFile::parse(&json!({"type": "input_file", "file_data": data}), "p").unwrap();
            assert_eq!(file.source, FileSource::Inline("hi".into()), "{data}");
        }
        let image =
            InputFile::parse(&json!({"type": "input_image", "image_url": "data:image/png;base64,"}), "p").unwrap();
        assert_eq!((image.filename.as_deref(), image.is_image), (Some("image.png"), true));
        for data in ["https://example.com/a.png", "data:,cut#here", "data:;base64,!"] {
            let error = InputFile::parse(&json!({"type": "input_image", "image_url": data}), "p").unwrap_err();
            assert_eq!(error.error.param.as_deref(), Some("p.image_url"));
        }
    }

    #[test]
    fn a_name_keeps_its_folders_only_if_they_are_relative() {
        for (name, path) in [
            ("a/./b.txt", "a/b.txt"),
            ("../../etc/passwd", "passwd"),
            ("/a/b", "b"),
            ("C:\\Users\\é.csv", "é.csv"),
            ("..", "file"),
        ] {
            assert_eq!(workspace_path(name), path);
        }
        assert!(workspace_path(&format!("{}.pdf", "é".repeat(200))).ends_with("é.pdf"));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn no_name_leads_out_of_the_workspace(name in r"[./\\aé:\x00]{0,12}") {
            prop_assert!(workspace_path(&name).split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains('\0')));
        }
    }
}
