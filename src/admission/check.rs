//! Which check a turn has, from its task or its harness.

use super::Admission;
use super::Denial;
use crate::cluster::Tenant;
use crate::crd::{Bundle, CheckFile, CheckSpec, ConfigMapFolder, HarnessSpec};
use crate::link::{BundleFile, CheckOptions, Prompt};
use crate::package::Folder;
use crate::store::NewTurn;

/// The files are stored with each turn.
const MAX_FILE_BYTES: usize = 4 << 20;

/// A check, with the content of its files.
#[derive(Clone)]
pub struct LoadedCheck {
    command: String,
    options: CheckOptions,
}

impl LoadedCheck {
    pub(super) fn add_to(self, prompt: &mut Prompt) {
        (prompt.check, prompt.check_options) = (Some(self.command), self.options);
    }
}

impl Admission {
    /// `invalid` makes the denial for files that cannot be laid down.
    pub async fn load_check(
        &self,
        tenant: &Tenant,
        spec: &CheckSpec,
        invalid: fn(String) -> Denial,
    ) -> Result<LoadedCheck, Denial> {
        let mut folder = Folder::default();
        for source in &spec.files {
            folder.0.extend(self.load_check_files(tenant, source).await?);
            let contents = folder.0.iter().filter_map(BundleFile::bytes);
            if contents.map(|bytes| bytes.len()).sum::<usize>() > MAX_FILE_BYTES {
                return Err(invalid(format!("check.files has more than {MAX_FILE_BYTES} bytes.")));
            }
        }
        if let Some((path, fault)) = folder.fault() {
            return Err(invalid(format!("In check.files, '{path}' {fault}.")));
        }
        let options = CheckOptions { files: folder.0, retries: spec.retries.unwrap_or(0) };
        Ok(LoadedCheck { command: spec.command.clone(), options })
    }

    async fn load_check_files(&self, tenant: &Tenant, source: &CheckFile) -> Result<Vec<BundleFile>, Denial> {
        let CheckFile { path, content, config_map, key } = source;
        let path = path.as_deref();
        let Some(name) = config_map else {
            let path = tidy(path.unwrap_or_default());
            return Ok(vec![BundleFile { path, content: content.clone(), content_base64: None }]);
        };
        let missing = || Denial::ConfigMapNotFound(name.clone());
        let config_map = Some(ConfigMapFolder { name: name.clone(), items: Vec::new() });
        let Folder(files) =
            self.package_store(tenant).open(&Bundle { config_map, ..Bundle::default() }).await?.ok_or_else(missing)?;
        let Some(key) = key else {
            let in_folder =
                |file: BundleFile| BundleFile { path: tidy(&format!("{}/{}", path.unwrap_or("."), file.path)), ..file };
            return Ok(files.into_iter().map(in_folder).collect());
        };
        let file = files.into_iter().find(|file| file.path == *key).ok_or_else(missing)?;
        Ok(vec![BundleFile { path: tidy(path.unwrap_or(key)), ..file }])
    }

    /// The check that a task brings, in place of its harness's.
    pub(super) async fn own_check(
        &self,
        tenant: &Tenant,
        asked: Option<CheckSpec>,
        harness: &HarnessSpec,
        has_free_shell: bool,
    ) -> Result<Option<LoadedCheck>, Denial> {
        let Some(asked) = asked else { return Ok(None) };
        if !has_free_shell {
            return Err(Denial::CheckNotAllowed);
        }
        if harness.check.is_some() && harness.git.as_ref().is_some_and(|git| git.require_check == Some(true)) {
            return Err(Denial::Check("The harness requires its own check, so a task cannot bring another.".into()));
        }
        self.load_check(tenant, &asked, Denial::Check).await.map(Some)
    }
}

fn tidy(path: &str) -> String {
    path.split('/').filter(|name| !matches!(*name, "" | ".")).collect::<Vec<_>>().join("/")
}

/// A turn that has no check yet, from its task or from the turn whose work it finishes, gets its harness's.
pub(super) fn apply(new: &mut NewTurn, of_harness: Option<LoadedCheck>) {
    let NewTurn { prompt, plan, .. } = new;
    if let Some(check) = of_harness.filter(|_| prompt.check.is_none()) {
        check.add_to(prompt);
    }
    (plan.has_check, plan.check_retries) = (prompt.check.is_some(), prompt.check_options.retries);
}
