//! What tokens cost, and limits on both.

use serde::{Deserialize, Serialize};

use super::Tokens;

/// A model's rates, in US dollars for a million tokens.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
    /// For what is cached for an hour.
    cache_write_1h: Option<f64>,
    /// The rates for all tokens of a call whose input is above its `above_tokens`.
    long_context: Option<Box<Price>>,
    #[serde(default)]
    above_tokens: u64,
}

/// In billionths of a US dollar, so that sums are exact.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, PartialOrd, Serialize)]
pub struct Cost(pub u64);

impl Cost {
    pub fn from_usd(usd: f64) -> Self {
        Self((usd * 1e9).round() as u64)
    }

    pub fn usd(self) -> f64 {
        self.0 as f64 / 1e9
    }

    pub fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    pub fn minus(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Price {
    /// What one call costs. `cache_write_1h` is the part of its cache writes that is kept for an hour.
    pub fn of(&self, tokens: Tokens, cache_write_1h: u64) -> Cost {
        if let Some(tier) = self.long_context.as_ref().filter(|tier| tokens.input > tier.above_tokens) {
            return tier.of(tokens, cache_write_1h);
        }
        let fresh = tokens.input.saturating_sub(tokens.cache_read).saturating_sub(tokens.cache_write);
        let cache_write_1h = cache_write_1h.min(tokens.cache_write);
        let write_rate = self.cache_write.unwrap_or(self.input);
        let parts = [
            (fresh, self.input),
            (tokens.output, self.output),
            (tokens.cache_read, self.cache_read.unwrap_or(self.input)),
            (tokens.cache_write - cache_write_1h, write_rate),
            (cache_write_1h, self.cache_write_1h.unwrap_or(write_rate)),
        ];
        Cost::from_usd(parts.iter().map(|(count, rate)| *count as f64 * rate).sum::<f64>() / 1e6)
    }
}

/// What has been used of an [`Allowance`].
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Spend {
    pub tokens: u64,
    pub cost: Cost,
}

impl Spend {
    pub fn plus(self, other: Self) -> Self {
        Self { tokens: self.tokens.saturating_add(other.tokens), cost: self.cost.plus(other.cost) }
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "operator", derive(schemars::JsonSchema))]
pub struct Allowance {
    /// Input and output tokens together, cached ones included.
    #[cfg_attr(feature = "operator", schemars(with = "Option<i64>", range(min = 0)))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    /// US dollars, at the platform's prices. A model without a price is then refused.
    #[cfg_attr(feature = "operator", schemars(range(min = 0)))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usd: Option<f64>,
}

impl Allowance {
    pub fn tighter(self, other: Self) -> Self {
        Self {
            tokens: self.tokens.into_iter().chain(other.tokens).min(),
            usd: self.usd.into_iter().chain(other.usd).min_by(f64::total_cmp),
        }
    }

    /// The limit that `spend` has reached, in words.
    pub fn reached_by(self, spend: Spend) -> Option<String> {
        let tokens = self.tokens.filter(|limit| spend.tokens >= *limit).map(|limit| format!("{limit} tokens"));
        tokens.or(self.usd.filter(|limit| spend.cost >= Cost::from_usd(*limit)).map(|limit| format!("{limit} USD")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cached_tokens_have_their_own_prices_or_else_that_of_input() {
        let tokens = Tokens { input: 1000, output: 100, cache_read: 600, cache_write: 300, reasoning: 50 };
        let plain = Price { input: 3.0, output: 15.0, ..Price::default() };
        assert_eq!(plain.of(tokens, 300), Cost(4_500_000));
        let cached = Price { cache_read: Some(0.3), cache_write: Some(3.75), cache_write_1h: Some(6.0), ..plain };
        assert_eq!([cached.of(tokens, 0), cached.of(tokens, 100)], [Cost(3_105_000), Cost(3_330_000)]);
    }

    #[test]
    fn a_long_context_raises_the_price_of_the_whole_call() {
        let haiku = crate::provider::ModelFacts::well_known("claude-haiku-5-5").price.unwrap();
        let usd = |input| haiku.of(Tokens { input, output: 1000, ..Tokens::default() }, 0).usd();
        assert_eq!([usd(100_000), usd(200_000)], [0.0105, 0.1025]);
    }

    #[test]
    fn the_tighter_allowance_has_both_limits() {
        let both = Allowance { tokens: Some(9), usd: None }.tighter(Allowance { tokens: Some(10), usd: Some(0.5) });
        let reached = |tokens, usd| both.reached_by(Spend { tokens, cost: Cost::from_usd(usd) });
        assert_eq!(
            [reached(8, 0.49), reached(9, 0.), reached(0, 0.5)],
            [None, Some("9 tokens".into()), Some("0.5 USD".into())]
        );
    }
}
