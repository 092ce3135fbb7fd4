//! Bounds how much each Pod, turn or tenant can have the operator do at once.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A semaphore for each name that is in use.
#[derive(Default)]
pub struct Semaphores(Mutex<HashMap<String, Weak<Semaphore>>>);

impl Semaphores {
    /// Waits for `count` of the `total` permits of the semaphore with this name.
    pub async fn acquire(&self, name: &str, total: u32, count: u32) -> OwnedSemaphorePermit {
        let semaphore = {
            let mut all = self.0.lock();
            if all.len() == all.capacity() {
                all.retain(|_, semaphore| semaphore.strong_count() > 0);
            }
            let semaphore =
                all.get(name).and_then(Weak::upgrade).unwrap_or_else(|| Arc::new(Semaphore::new(total as usize)));
            all.insert(name.to_owned(), Arc::downgrade(&semaphore));
            semaphore
        };
        semaphore.acquire_many_owned(count).await.expect("the semaphore is never closed")
    }
}
