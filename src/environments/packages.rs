//! The packages that an environment's owner declares.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::link::PackageLists;
use crate::text::clip;

const MAX_PACKAGES: usize = 200;
const MAX_SPEC_BYTES: usize = 512;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = PackageManager)]
pub enum Manager {
    Pip,
    Npm,
    Apt,
}

/// A package as its owner wrote it, and its parts.
#[derive(Debug, PartialEq, Serialize, utoipa::ToSchema)]
pub struct PackageSpec {
    pub spec: String,
    pub name: String,
    /// The one version that it pins. A range is no pin, and leaves this empty.
    pub version: String,
}

impl PackageSpec {
    /// It always begins with a name, so no package manager can take it for an option or a path.
    pub fn parse(manager: Manager, spec: &str) -> Result<Self, String> {
        static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
            [
                r"^(?<name>[A-Za-z0-9][A-Za-z0-9._-]*) *(\[[A-Za-z0-9_, -]*\])? *(== *(?<pin>[A-Za-z0-9.!+]+)( *;[ -~]*)?|[<>=!~@;(][ -~]*)?$",
                r"^(?<name>(@[A-Za-z0-9][A-Za-z0-9._-]*/)?[A-Za-z0-9][A-Za-z0-9._-]*)(@(?<pin>[0-9]+\.[0-9]+\.[0-9]+([-+][A-Za-z0-9.+-]+)?)|@[ -~]+)?$",
                r"^(?<name>[a-z0-9][a-z0-9.+-]*[a-z0-9.+])(=(?<pin>[A-Za-z0-9.:~+-]+))?$",
            ]
            .map(|pattern| Regex::new(pattern).expect("it is a literal"))
        });
        let spec = spec.trim();
        let parts = PATTERNS[manager as usize].captures(spec).filter(|_| spec.len() <= MAX_SPEC_BYTES);
        let parts = parts.ok_or_else(|| {
            let example = ["requests==2.32.3", "sharp@0.33.5", "jq"][manager as usize];
            format!("'{}' is not a package like {example}.", clip(spec, 80))
        })?;
        let part = |name| parts.name(name).map(|found| found.as_str().to_owned()).unwrap_or_default();
        Ok(Self { spec: spec.to_owned(), name: part("name"), version: part("pin") })
    }
}

pub(super) fn check(lists: &PackageLists) -> Result<(), String> {
    for (manager, specs) in [(Manager::Pip, &lists.pip), (Manager::Npm, &lists.npm), (Manager::Apt, &lists.apt)] {
        if specs.len() > MAX_PACKAGES {
            return Err(format!("At most {MAX_PACKAGES} packages can be declared for each manager."));
        }
        specs.iter().try_for_each(|spec| PackageSpec::parse(manager, spec).map(drop))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::Manager::*;
    use super::*;

    #[test]
    fn only_an_exact_version_is_a_pin() {
        for (manager, spec, name, version) in [
            (Pip, "moviepy==2.1.1", "moviepy", "2.1.1"),
            (Pip, "uvicorn[standard] == 0.30; python_version > '3'", "uvicorn", "0.30"),
            (Pip, "numpy>=1,<3", "numpy", ""),
            (Pip, "numpy==2.*", "numpy", ""),
            (Npm, "@types/node@22.1.0-rc.1", "@types/node", "22.1.0-rc.1"),
            (Npm, "sharp@^0.33", "sharp", ""),
            (Apt, "g++=4:12.2.0-3", "g++", "4:12.2.0-3"),
        ] {
            let parsed = PackageSpec::parse(manager, spec).unwrap();
            assert_eq!([parsed.name, parsed.version], [name, version]);
        }
    }

    #[test]
    fn no_option_path_or_second_line_is_a_package() {
        for spec in ["", "--index-url=x", "../a", "/a", "a\nb", "a b", "$(a)"] {
            assert!([Pip, Npm, Apt].iter().all(|manager| PackageSpec::parse(*manager, spec).is_err()), "{spec}");
        }
    }
}
