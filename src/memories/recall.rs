//! Searching a memory and those below it by words and by fields.
//!
//! A record scores by how rare the words are that it shares with the question. Only the newest records that have a
//! common word are considered, so a search costs about the same however large its memories are.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::draft::CONTRADICTS;
use super::filter::Filter;
use super::read::{Include, MAX_ANSWER_BYTES, fitting};
use super::view::Located;
use super::{Memories, MemoryView, RecordView, Result, checked_limit, invalid, terms, time};
use crate::memory_budget::{MEMORY, Purpose};
use crate::store::{Hit, Ledger, MemoryRecord, Privilege, Selection};

const MAX_WORDS: usize = 64;
/// A word that more records have is common.
const RECORDS_PER_WORD: usize = 64;
/// The most records that are tried against the filters.
const MAX_FILTERED: usize = 5000;
/// If fewer records than this have the required terms, those are all scored and no others are read.
const FEW_RECORDS: usize = 500;
const MAX_REQUIRED_TERMS: usize = 4;
const MAX_CHILDREN: u32 = 50;

/// It needs at least one of `query`, `text` and `filters`.
#[derive(Default, Deserialize, ToSchema)]
#[schema(as = MemoryRecallRequest)]
pub struct RecallRequest {
    /// A question. Its words are looked for and its meaning is not, which `degraded` says.
    pub query: Option<String>,
    /// Words to look for. A record needs only one of them.
    pub text: Option<String>,
    /// `{field, op, value}`, `{and: [...]}` or `{or: [...]}`.
    #[schema(value_type = Option<Object>)]
    pub filters: Option<Value>,
    pub types: Option<Vec<String>>,
    /// Searches the memories as they stood at this ISO 8601 time.
    pub as_of: Option<String>,
    #[schema(inline)]
    pub include: Option<Include>,
    /// How many levels below the memory to search. By default, all.
    pub depth: Option<u32>,
    #[schema(minimum = 1, maximum = 100)]
    pub limit: Option<u32>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = MemoryRecall)]
pub struct Recall {
    pub results: Vec<Found>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub parent: Option<MemoryView>,
    /// The first 50.
    pub children: Vec<MemoryView>,
    /// What was asked for and not done.
    pub degraded: Vec<String>,
    /// Whether nothing was found.
    pub abstain: bool,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = MemoryResult)]
pub struct Found {
    #[serde(flatten)]
    pub located: Located,
    /// From 0 to 1. It is null for a record that is here because it contradicts another.
    #[schema(required)]
    pub score: Option<f64>,
    pub why: Vec<&'static str>,
}

/// A search whose privileges have been checked.
pub struct Search<'a> {
    pub ledger: &'a Ledger,
    pub selection: Selection<'a>,
    /// How many records it covers.
    pub size: i64,
    /// `None` if it goes by the filter alone.
    pub text: Option<&'a str>,
    pub filter: Option<&'a Filter>,
    pub limit: usize,
    pub max_bytes: usize,
    pub degraded: Vec<String>,
}

/// Versions with their scores, the best first.
struct Ranking {
    hits: Vec<Hit>,
    scores: HashMap<i64, f64>,
    /// Whether other versions also match.
    is_partial: bool,
}

impl Search<'_> {
    /// The best first, each with its score.
    pub async fn run(&mut self) -> Result<Vec<(MemoryRecord, f64)>> {
        let words = self.text.map(|text| self.words(text));
        let required = self.required_terms();
        let narrow = RECORDS_PER_WORD.max(self.limit);
        let wide = (MAX_FILTERED / words.as_ref().map_or(1, Vec::len).max(1)).max(narrow);
        if let Some(words) = words.as_ref().filter(|_| !required.is_empty()) {
            let few = self.rank_by_age(&required, FEW_RECORDS).await?;
            if !few.is_partial {
                let ranking = self.rank_among(few.hits, words).await?;
                return Ok(self.take_best(&ranking).await?.0);
            }
        }
        let mut found = Vec::new();
        for per_word in [narrow, wide] {
            let ranking = match &words {
                Some(words) => self.rank_by_words(words, &required, per_word).await?,
                None => self.rank_by_age(&required, per_word).await?,
            };
            let is_full;
            (found, is_full) = self.take_best(&ranking).await?;
            if is_full || !ranking.is_partial || self.filter.is_none() {
                return Ok(found);
            }
        }
        self.degraded.push(format!("filters:capped_at_{MAX_FILTERED}_records"));
        Ok(found)
    }

    /// Terms that every result has. The filter checks the conditions that are left out here.
    fn required_terms(&self) -> Vec<String> {
        let of_filter = BTreeSet::from_iter(self.filter.into_iter().flat_map(Filter::required_terms));
        let of_type = if let [only] = self.selection.kinds { Some(terms::of_type(only)) } else { None };
        of_filter.into_iter().chain(of_type).take(MAX_REQUIRED_TERMS).collect()
    }

    async fn rank_among(&self, mut hits: Vec<Hit>, words: &[String]) -> Result<Ranking> {
        let matches = self.ledger.terms_among(&hits, words).await?;
        let mut counts = vec![0; words.len()];
        matches.iter().for_each(|(_, position)| counts[*position] += 1);
        let total: f64 = counts.iter().map(|count| self.weight(*count)).sum();
        let mut scores: HashMap<i64, f64> = HashMap::new();
        for (number, position) in matches {
            *scores.entry(number).or_default() += self.weight(counts[position]) / total;
        }
        hits.retain(|hit| scores.contains_key(&hit.number));
        hits.sort_by(|a, b| scores[&b.number].total_cmp(&scores[&a.number]));
        Ok(Ranking { hits, scores, is_partial: false })
    }

    fn words(&mut self, text: &str) -> Vec<String> {
        let mut seen = BTreeSet::new();
        let distinct = terms::words(text).into_iter().filter(|word| seen.insert(word.clone()));
        let mut words: Vec<_> = distinct.take(MAX_WORDS + 1).collect();
        if words.len() > MAX_WORDS {
            words.pop();
            self.degraded.push(format!("text:capped_at_{MAX_WORDS}_words"));
        }
        words
    }

    async fn rank_by_age(&self, required: &[String], count: usize) -> Result<Ranking> {
        let hits = self.ledger.find_records(self.selection, required, count as u32).await?;
        Ok(Ranking { is_partial: hits.len() == count, scores: HashMap::new(), hits })
    }

    async fn rank_by_words(&self, words: &[String], required: &[String], per_word: usize) -> Result<Ranking> {
        let mut candidates = BTreeMap::new();
        let mut scores: HashMap<i64, f64> = HashMap::new();
        let mut total = 0.0;
        // Each with the number of the oldest version that was read. The older that is, the rarer the word.
        let mut common = Vec::new();
        for word in words {
            let hits = self.find(&[word], required, per_word).await?;
            if hits.len() == per_word {
                common.push((hits.iter().map(|hit| hit.number).min(), word));
            } else {
                let weight = self.weight(hits.len() as i64);
                total += weight;
                hits.iter().for_each(|hit| *scores.entry(hit.number).or_default() += weight);
            }
            candidates.extend(hits.into_iter().map(|hit| (hit.number, hit)));
        }
        common.sort();
        if let [(_, rarest), (_, second), ..] = common[..] {
            let with_both = self.find(&[rarest, second], required, self.limit).await?;
            candidates.extend(with_both.into_iter().map(|hit| (hit.number, hit)));
        }

        let mut hits: Vec<_> = candidates.into_values().rev().collect();
        let common: Vec<_> = common.into_iter().map(|(_, word)| word.clone()).collect();
        // Their counts are not known, so the rarest is taken to be just common, and each next one twice as common.
        let counts = (0..common.len()).map(|rank| (per_word as i64) << rank.min(16));
        let weights: Vec<_> = counts.map(|count| self.weight(count)).collect();
        total += weights.iter().sum::<f64>();
        for (number, position) in self.ledger.terms_among(&hits, &common).await? {
            *scores.entry(number).or_default() += weights[position];
        }
        scores.values_mut().for_each(|score| *score /= total);
        let score = |hit: &Hit| scores.get(&hit.number).copied().unwrap_or_default();
        hits.sort_by(|a, b| score(b).total_cmp(&score(a)));
        Ok(Ranking { hits, scores, is_partial: !common.is_empty() })
    }

    async fn find(&self, words: &[&String], required: &[String], limit: usize) -> Result<Vec<Hit>> {
        let terms: Vec<_> = words.iter().copied().chain(required).cloned().collect();
        Ok(self.ledger.find_records(self.selection, &terms, limit as u32).await?)
    }

    /// What a word is worth that so many records have.
    fn weight(&self, count: i64) -> f64 {
        (1.0 + self.size.max(1) as f64 / count.max(1) as f64).ln()
    }

    /// The first that pass the filter, and whether the answer is full.
    async fn take_best(&mut self, ranking: &Ranking) -> Result<(Vec<(MemoryRecord, f64)>, bool)> {
        let mut found = Vec::new();
        let mut bytes = 0;
        let mut rest = &ranking.hits[..];
        while !rest.is_empty() {
            let wanted = if self.filter.is_some() { 200 } else { self.limit };
            let batch;
            (batch, rest) = rest.split_at(fitting(rest, MAX_ANSWER_BYTES).min(wanted));
            for record in self.ledger.load_records(batch).await? {
                if self.filter.is_some_and(|filter| !filter.accepts(&record)) {
                    continue;
                }
                bytes += batch.iter().find(|hit| hit.number == record.number).map_or(0, |hit| hit.bytes);
                if bytes > self.max_bytes && !found.is_empty() {
                    self.degraded.push(format!("results:capped_at_{}_bytes", self.max_bytes));
                    return Ok((found, true));
                }
                let score = ranking.scores.get(&record.number).map_or(1.0, |score| (score * 1e4).round() / 1e4);
                found.push((record, score));
                if found.len() == self.limit {
                    return Ok((found, true));
                }
            }
        }
        Ok((found, false))
    }
}

impl Memories<'_> {
    pub async fn recall(&self, memory_id: &str, request: &RecallRequest) -> Result<Recall> {
        let mut subtree = self.subtree(memory_id, request.depth).await?;
        let given = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
        let query = given(&request.query);
        let text = given(&request.text);
        subtree.degraded.extend(query.is_some().then(|| "query:not_supported".into()));
        let text = [text, query].into_iter().flatten().reduce(|text, query| format!("{text} {query}"));
        let filter = request.filters.as_ref().map(Filter::parse).transpose()?;
        let signals = [text.as_ref().map(|_| "text"), filter.as_ref().map(|_| "filters")];
        let why: Vec<_> = signals.into_iter().flatten().collect();
        if why.is_empty() {
            return invalid("A recall needs a 'query', a 'text' or 'filters'.");
        }
        let access = &subtree.access;
        let mut search = Search {
            ledger: self.ledger,
            selection: Selection {
                memory_ids: &subtree.ids,
                as_of: time::of_field("as_of", request.as_of.as_deref())?,
                with_forgotten: request.include == Some(Include::All),
                kinds: request.types.as_deref().unwrap_or_default(),
            },
            size: subtree.ids.iter().filter_map(|id| access.node(id)).map(|node| node.record_count).sum(),
            text: text.as_deref(),
            filter: filter.as_ref(),
            limit: checked_limit(request.limit, 8, 100)?,
            max_bytes: self.answer_bytes(),
            degraded: subtree.degraded,
        };
        let (records, scores): (_, Vec<_>) =
            MEMORY.share(&self.actor.tenant, Purpose::Answer).throttled(search.run()).await?.into_iter().unzip();
        let mut degraded = search.degraded;
        let records = self.view_all(records).await?;
        let rivals = self.rivals(&records, &mut degraded).await?;
        let found =
            |(record, score)| Found { located: Located::new(record, access), score: Some(score), why: why.clone() };
        let results: Vec<_> = records.into_iter().zip(scores).map(found).chain(rivals).collect();

        let readable = access.lineage(memory_id).take(2).filter(|node| access.allows(&node.id, Privilege::Read));
        let ids: Vec<_> = readable.map(|node| node.id.clone()).collect();
        let mut lineage = self.view_memories(access, &ids).await?;
        let children = self.children(&lineage.remove(0), MAX_CHILDREN).await?;
        Ok(Recall { abstain: results.is_empty(), results, parent: lineage.pop(), children, degraded })
    }

    /// The other sides of the contradictions that the `found` records are in.
    async fn rivals(&self, found: &[RecordView], degraded: &mut Vec<String>) -> Result<Vec<Found>> {
        let references = found.iter().flat_map(|record| &record.references);
        let rivals = references.filter(|reference| reference.rel.as_deref() == Some(CONTRADICTS));
        let mut ids: BTreeSet<_> = rivals.map(|reference| reference.record_id.clone()).collect();
        ids.retain(|id| found.iter().all(|record| record.id != *id));
        let hits = self.readable(&Vec::from_iter(ids)).await?;
        let count = fitting(&hits, self.answer_bytes() / 2);
        degraded.extend((count < hits.len()).then(|| format!("contradicts:capped_at_{count}_records")));
        let access = self.access(&hits.iter().map(|hit| hit.memory_id.clone()).collect::<Vec<_>>()).await?;
        let rival = |record| Found { located: Located::new(record, &access), score: None, why: vec![CONTRADICTS] };
        Ok(self.load_views(&hits[..count]).await?.into_iter().map(rival).collect())
    }
}
