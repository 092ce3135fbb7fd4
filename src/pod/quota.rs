//! Reads the API server's refusal of a Pod for a ResourceQuota.

use crate::text::quantity;

#[derive(Debug, PartialEq)]
pub enum Quota {
    /// The Pod fits once others have gone.
    Full,
    /// The Pod fits only if the quota is raised.
    TooSmall,
    /// The quota is new, and its use has not been counted yet.
    Uncounted,
}

/// `None` for any other refusal. One reads `exceeded quota: q, requested: a=1,b=2, used: a=3,b=4, limited: a=3,b=5`.
pub fn of_refusal(message: &str) -> Option<Quota> {
    if message.contains("status unknown for quota") {
        return Some(Quota::Uncounted);
    }
    let (_, figures) = message.split_once("exceeded quota")?;
    let amounts = |label: &str| {
        let list = figures.split(", ").find_map(|part| part.strip_prefix(label)).unwrap_or_default();
        list.split(',').filter_map(|entry| Some(quantity(entry.split_once('=')?.1)))
    };
    let is_too_small = amounts("requested: ").zip(amounts("limited: ")).any(|(requested, limit)| requested > limit);
    Some(if is_too_small { Quota::TooSmall } else { Quota::Full })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quota_is_full_only_if_the_pod_would_fit_it_alone() {
        let refusal = |requested| {
            of_refusal(&format!(
                "pods \"p\" is forbidden: exceeded quota: q, requested: limits.memory={requested},pods=1, \
                 used: limits.memory=3Gi,pods=2, limited: limits.memory=4Gi,pods=2"
            ))
        };
        assert_eq!([refusal("4096Mi"), refusal("5G")], [Some(Quota::Full), Some(Quota::TooSmall)]);
        assert_eq!(of_refusal("pods \"p\" is forbidden: failed quota: q: must specify limits.cpu"), None);
    }
}
