//! Short reads that share one query when they wait at the same time, since a query's cost is mostly in reaching
//! the database.

use tokio::sync::{mpsc, oneshot};

use super::{Error, Result};

const MAX_GROUP: usize = 128;

/// Finds a value for each key.
pub(super) struct Grouped<K, V>(mpsc::Sender<(K, oneshot::Sender<Result<V>>)>);

impl<K, V> Clone for Grouped<K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K: Send + 'static, V: Send + 'static> Grouped<K, V> {
    /// `find` returns the values in the order of their keys.
    pub fn start<F>(find: impl Fn(Vec<K>) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<Vec<V>>> + Send,
    {
        let (sender, mut requests) = mpsc::channel::<(K, oneshot::Sender<Result<V>>)>(MAX_GROUP);
        tokio::spawn(async move {
            let mut group = Vec::new();
            while requests.recv_many(&mut group, MAX_GROUP).await > 0 {
                let (keys, waiting): (Vec<_>, Vec<_>) = group.drain(..).unzip();
                match find(keys).await {
                    Ok(found) => waiting.into_iter().zip(found).for_each(|(done, found)| _ = done.send(Ok(found))),
                    Err(error) => waiting.into_iter().for_each(|done| _ = done.send(Err(error.clone()))),
                }
            }
        });
        Self(sender)
    }

    pub async fn get(&self, key: K) -> Result<V> {
        let (done, found) = oneshot::channel();
        self.0.send((key, done)).await.map_err(|_| Error::stopped())?;
        found.await.map_err(|_| Error::stopped())?
    }
}
