fn main() {
    // `sqlx::migrate!` embeds these files, and would not notice a new one.
    println!("cargo::rerun-if-changed=migrations");
}
