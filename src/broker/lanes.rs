//! Bounds what each Pod can have in the operator's memory at once.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

#[derive(Default)]
pub struct Lanes(Mutex<HashMap<String, Weak<Semaphore>>>);

impl Lanes {
    /// Waits for `count` of the `width` lanes that go by this name.
    pub async fn enter(&self, name: &str, width: u32, count: u32) -> OwnedSemaphorePermit {
        let lanes = {
            let mut all = self.0.lock();
            all.retain(|_, lanes| lanes.strong_count() > 0);
            let lanes =
                all.get(name).and_then(Weak::upgrade).unwrap_or_else(|| Arc::new(Semaphore::new(width as usize)));
            all.insert(name.to_owned(), Arc::downgrade(&lanes));
            lanes
        };
        lanes.acquire_many_owned(count).await.expect("the semaphore is never closed")
    }
}
