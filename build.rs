//! Bundles the web console, which the operator's binary embeds.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// With it set, a console that cannot be built fails the build, and is not just left out.
const REQUIRED: &str = "UHP_REQUIRE_CONSOLE";
/// The packages and scopes that are installed, but of which nothing is in the bundle.
const NOT_BUNDLED: [&str; 3] = ["esbuild", "@esbuild", "@types"];

fn main() -> io::Result<()> {
    // `sqlx::migrate!` embeds these files, and would not notice a new one.
    println!("cargo::rerun-if-changed=migrations");
    // On other systems there is only the client.
    let is_for_linux = env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux");
    if env::var_os("CARGO_FEATURE_OPERATOR").is_none() || !is_for_linux {
        return Ok(());
    }
    for input in ["console/src", "console/package-lock.json"] {
        println!("cargo::rerun-if-changed={input}");
    }
    println!("cargo::rerun-if-env-changed={REQUIRED}");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    match bundle_console(&out) {
        Err(error) if env::var_os(REQUIRED).is_none() => {
            println!("cargo::warning=building without the web console, which needs npm: {error}");
            ["console.js", "console.css"].iter().try_for_each(|file| fs::write(out.join(file), ""))
        }
        result => result,
    }
}

/// The packages go into `out`, since a build must leave the sources as they are.
fn bundle_console(out: &Path) -> io::Result<()> {
    for manifest in ["package.json", "package-lock.json"] {
        fs::write(out.join(manifest), fs::read(Path::new("console").join(manifest))?)?;
    }
    let only_what_is_needed = ["--omit=dev", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"];
    run(Command::new("npm").arg("ci").args(only_what_is_needed).current_dir(out))?;

    let packages = out.join("node_modules");
    let notices = notices(&packages)?;
    run(Command::new(packages.join(".bin/esbuild"))
        .args(["console=console/src/main.tsx", "--bundle", "--minify", "--format=esm", "--target=es2023"])
        .args([format!("--outdir={}", out.display()), format!("--banner:js=/*! {notices} */")])
        .env("NODE_PATH", &packages))
}

/// The licence of each package in the folder, since few mark their notices for a bundler to keep.
fn notices(folder: &Path) -> io::Result<String> {
    let mut all = String::new();
    for name in names_in(folder)?.iter().filter(|name| !name.starts_with('.') && !NOT_BUNDLED.contains(&name.as_str()))
    {
        let package = folder.join(name);
        if name.starts_with('@') {
            all += &notices(&package)?;
            continue;
        }
        let file = names_in(&package)?.into_iter().find(|file| file.to_lowercase().starts_with("licen"));
        let file = file.ok_or_else(|| io::Error::other(format!("the package {name} has no licence file")))?;
        all += &format!("{name}\n\n{}\n\n", fs::read_to_string(package.join(file))?);
    }
    Ok(all)
}

/// Sorted, so that a build repeats.
fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let names = folder.read_dir()?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

fn run(command: &mut Command) -> io::Result<()> {
    let program = command.get_program().display().to_string();
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(io::Error::other(format!("{program} ended with {status}"))),
        Err(error) => Err(io::Error::other(format!("cannot start {program}: {error}"))),
    }
}
