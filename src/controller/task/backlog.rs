//! The applied tasks that are not admitted yet: whose turn it is, and what each of the others waits for.
//!
//! A change wakes only the tasks that it can concern, so a long backlog or chain costs no more for each task than a
//! short one.

use std::collections::{BTreeSet, HashMap, HashSet};

use kube::ResourceExt;

use crate::crd::HarnessTask;

/// A task's place in the order of creation. A creation time has whole seconds, so the resource version at which
/// the task was first seen breaks a tie.
type Place = (i64, u64, String);

#[derive(Default)]
pub struct Backlog {
    tasks: HashMap<String, Entry>,
    /// The tasks that lack nothing but room, by the harness that they name.
    lines: HashMap<String, BTreeSet<Place>>,
    /// The lines whose harness is at its own limit.
    full_lines: HashSet<String>,
    /// The tasks that wait for another, by that one's name.
    followers: HashMap<String, HashSet<String>>,
    /// The tasks that wait for a harness, a Secret or a provider.
    blocked: HashSet<String>,
    /// The tasks that wait for a turn which they know only by its response or its session.
    awaiting_turn: HashSet<String>,
}

struct Entry {
    uid: Option<String>,
    place: Place,
    harness: String,
    prerequisites: Vec<String>,
}

impl Backlog {
    /// Notes a task that is not admitted. One that is new joins its line at once, so that no later one overtakes it.
    pub fn note(&mut self, task: &HarnessTask) {
        let name = task.name_any();
        if self.tasks.get(&name).is_some_and(|entry| entry.uid == task.uid()) {
            return;
        }
        self.remove(&name);
        let created = task.creation_timestamp().map_or(0, |time| time.0.as_second());
        let version = task.resource_version().and_then(|version| version.parse().ok()).unwrap_or(0);
        let prerequisites: Vec<_> = task.spec.prerequisites().cloned().collect();
        for prerequisite in &prerequisites {
            self.followers.entry(prerequisite.clone()).or_default().insert(name.clone());
        }
        let harness = task.spec.harness.clone().unwrap_or_default();
        self.tasks.insert(
            name.clone(),
            Entry { uid: task.uid(), place: (created, version, name.clone()), harness, prerequisites },
        );
        self.join_line(&name);
    }

    /// Forgets a task that has been admitted, has ended or is gone.
    pub fn remove(&mut self, name: &str) {
        self.leave_line(name);
        self.blocked.remove(name);
        self.awaiting_turn.remove(name);
        for prerequisite in self.tasks.remove(name).into_iter().flat_map(|entry| entry.prerequisites) {
            remove_from(&mut self.followers, &prerequisite, |followers| {
                followers.remove(name);
                followers.is_empty()
            });
        }
    }

    /// Puts a task in its line, at the place that its age gives it.
    pub fn join_line(&mut self, name: &str) {
        if let Some(entry) = self.tasks.get(name) {
            self.lines.entry(entry.harness.clone()).or_default().insert(entry.place.clone());
        }
    }

    /// Lets others pass a task that waits for something else than room.
    pub fn leave_line(&mut self, name: &str) {
        if let Some(entry) = self.tasks.get(name) {
            remove_from(&mut self.lines, &entry.harness, |line| {
                line.remove(&entry.place);
                line.is_empty()
            });
        }
    }

    /// The task that is to be admitted next.
    pub fn first(&self) -> Option<&str> {
        let open = self.lines.iter().filter(|(harness, _)| !self.full_lines.contains(*harness));
        open.filter_map(|(_, line)| line.first()).min().map(|(.., name)| name.as_str())
    }

    /// Lets other harnesses' tasks pass all those in this task's line, until [`Self::after_progress`].
    pub fn close_line_of(&mut self, name: &str) {
        self.full_lines.extend(self.tasks.get(name).map(|entry| entry.harness.clone()));
    }

    /// Has a task woken by the next change of its surroundings. It is called before the task looks at them.
    pub fn watch_surroundings(&mut self, name: &str) {
        if self.tasks.contains_key(name) {
            self.blocked.insert(name.to_owned());
            self.awaiting_turn.insert(name.to_owned());
        }
    }

    /// Keeps [`Self::after_progress`] from waking the task.
    pub fn ignore_progress(&mut self, name: &str) {
        self.awaiting_turn.remove(name);
    }

    /// Keeps [`Self::after_repair`] from waking the task.
    pub fn ignore_repairs(&mut self, name: &str) {
        self.blocked.remove(name);
    }

    /// The tasks to wake after a change of the one with this name.
    pub fn after_task_change(&self, name: &str) -> Vec<String> {
        self.followers.get(name).into_iter().flatten().cloned().collect()
    }

    /// The tasks to wake after a change of a harness, a Secret or a provider.
    pub fn after_repair(&mut self) -> Vec<String> {
        self.full_lines.clear();
        let blocked: Vec<_> = self.blocked.drain().collect();
        // Before any is reconciled, or they would be admitted in the order of their reconciles.
        blocked.iter().for_each(|name| self.join_line(name));
        blocked.into_iter().chain(self.first().map(str::to_owned)).collect()
    }

    /// The tasks to wake after a turn has begun or ended.
    pub fn after_progress(&mut self) -> Vec<String> {
        self.full_lines.clear();
        let first = self.first().map(str::to_owned);
        self.awaiting_turn.drain().chain(first).collect()
    }
}

/// Changes the collection under `key`, and drops it if `change` says that it is empty.
fn remove_from<T>(collections: &mut HashMap<String, T>, key: &str, change: impl FnOnce(&mut T) -> bool) {
    if collections.get_mut(key).is_some_and(change) {
        collections.remove(key);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each is a name, a harness and a predecessor. They were all created in one second, in this order.
    fn backlog(tasks: &[(&str, &str, Option<&str>)]) -> Backlog {
        let mut backlog = Backlog::default();
        for (index, (name, harness, continues)) in tasks.iter().enumerate().rev() {
            let metadata = json!({"name": name, "uid": name, "resourceVersion": (index + 9).to_string()});
            let task = json!({"metadata": metadata, "spec": {"harness": harness, "continues": continues}});
            backlog.note(&serde_json::from_value(task).unwrap());
        }
        backlog
    }

    #[test]
    fn tasks_come_in_the_order_of_their_creation_and_not_of_their_names() {
        let mut backlog = backlog(&[("t-9", "h", None), ("t-10", "g", None), ("t-1", "h", None)]);
        for name in ["t-9", "t-10", "t-1"] {
            assert_eq!(backlog.first(), Some(name));
            backlog.remove(name);
        }
        assert!(backlog.tasks.is_empty() && backlog.lines.is_empty());
    }

    #[test]
    fn a_blocked_task_is_passed_and_gets_its_place_back() {
        let mut backlog = backlog(&[("a", "h", None), ("b", "h", None)]);
        backlog.watch_surroundings("a");
        backlog.leave_line("a");
        assert_eq!(backlog.first(), Some("b"));
        assert!(backlog.after_repair().contains(&"a".into()));
        assert_eq!(backlog.first(), Some("a"));
    }

    #[test]
    fn a_harness_at_its_limit_holds_up_no_other() {
        let mut backlog = backlog(&[("a", "h", None), ("b", "h", None), ("c", "g", None)]);
        backlog.close_line_of("a");
        assert_eq!(backlog.first(), Some("c"));
        assert_eq!(backlog.after_progress(), ["a"]);
    }

    #[test]
    fn a_change_in_a_chain_wakes_only_the_next_link() {
        let backlog = backlog(&[("a", "h", None), ("b", "h", Some("a")), ("c", "h", Some("b"))]);
        assert_eq!(backlog.after_task_change("a"), ["b"]);
    }
}
