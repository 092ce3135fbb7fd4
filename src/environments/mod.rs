//! Environments: a project's files and dependencies, built once and mounted read-only in sessions.
//!
//! Imports and builds are turns without an agent, so they have a task's Pod, queue, limits and egress.
//! `admission::environment` starts them, and what is here reads their results.

pub mod builds;
mod packages;
pub mod registry;
pub mod source;

pub use packages::{Manager, PackageSpec};

use crate::link::ENVIRONMENTS_DIR;
use crate::store::{self, Environment, EnvironmentSettings};
use crate::uhp::id;

pub const MAX_ENVIRONMENTS: i64 = 200;
pub const MAX_SLUG_BYTES: usize = 64;
const MAX_NAME_BYTES: usize = 256;
const MAX_TEXT_BYTES: usize = 4096;

/// A new environment. `Err` says what is wrong with it.
pub fn new(tenant: &str, settings: EnvironmentSettings) -> Result<Environment, String> {
    check(&settings)?;
    let slug = slug(&settings.name).ok_or("'name' needs a letter from a to z or a digit, to name its folder.")?;
    Ok(Environment {
        id: id::random(id::ENVIRONMENT_PREFIX),
        tenant: tenant.to_owned(),
        slug,
        settings,
        definition: None,
        active: None,
        created_at: store::now(),
        updated_at: store::now(),
    })
}

/// Where a session finds it.
pub fn mount(environment: &Environment) -> String {
    format!("{ENVIRONMENTS_DIR}/{}", environment.slug)
}

pub fn check(settings: &EnvironmentSettings) -> Result<(), String> {
    if !settings.name.starts_with(char::is_alphanumeric) {
        return Err("'name' must begin with a letter or a digit.".into());
    }
    for (field, text, max) in [
        ("name", &settings.name, MAX_NAME_BYTES),
        ("description", &settings.description, MAX_TEXT_BYTES),
        ("entry", &settings.entry, MAX_TEXT_BYTES),
    ] {
        if text.len() > max {
            return Err(format!("'{field}' can have at most {max} bytes."));
        }
    }
    if settings.python.len() > 8 || !settings.python.chars().all(|letter| letter.is_ascii_digit() || letter == '.') {
        return Err("The version of Python must be like 3.11.".into());
    }
    packages::check(&settings.packages)
}

/// The name as a folder's, which no shell or search path reads anything into.
fn slug(name: &str) -> Option<String> {
    let name = name.to_lowercase().replace("..", " ");
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric() && !"._-".contains(letter));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let mut slug = words.join("-").trim_start_matches(['.', '_', '-']).to_owned();
    slug.truncate(MAX_SLUG_BYTES);
    Some(slug.trim_end_matches(['.', '-']).to_owned()).filter(|slug| !slug.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_name_gives_its_folder() {
        assert_eq!(slug("Content Studio").unwrap(), "content-studio");
        assert_eq!(slug("a/../b $(c)").unwrap(), "a-b-c");
        assert_eq!(slug("環境"), None);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_slug_is_one_plain_segment_and_its_own_slug(name in "[aB1 ./_:$é-]{0,80}") {
            if let Some(made) = slug(&name) {
                prop_assert!(made.starts_with(|first: char| first.is_ascii_alphanumeric()) && made.len() <= MAX_SLUG_BYTES);
                prop_assert!(!made.contains("..") && !made.contains(['/', ' ', ':', '$']));
                prop_assert_eq!(slug(&made), Some(made));
            }
        }
    }
}
