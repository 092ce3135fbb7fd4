//! Records the firings that the leader itself causes: those of the schedule, and that of the annotation `run-now`.

use kube::ResourceExt;
use serde_json::json;

use super::Reconcile;
use crate::controller::reconciler::Error;
use crate::crd::RUN_NOW_ANNOTATION;
use crate::store::{self, Added, FiringCause, NewFiring, TriggerCursor};
use crate::trigger::{Timetable, default_event};

impl Reconcile<'_> {
    /// Returns the schedule's next time. A firing is written before the cursor passes it, and a repeat is harmless.
    pub(super) async fn record_causes(&self, is_invalid: bool) -> Result<Option<i64>, Error> {
        let mut saved = self.ledger.trigger_cursor(&self.stored.id).await?;
        let generation = self.trigger.metadata.generation.unwrap_or_default();
        // A cache that is behind must not turn the cursor back to an earlier schedule.
        if generation < saved.generation {
            return Err(Error::Stale);
        }
        if generation > saved.generation {
            // Now, since it ends a pause.
            saved.generation = generation;
            self.ledger.save_trigger_cursor(&self.stored, &saved).await?;
        }
        let mut cursor = saved.clone();
        self.record_run_now(&mut cursor).await?;
        let next_time = self.record_times(&mut cursor, is_invalid).await?;
        if cursor != saved {
            self.ledger.save_trigger_cursor(&self.stored, &cursor).await?;
        }
        Ok(next_time)
    }

    async fn record_run_now(&self, cursor: &mut TriggerCursor) -> Result<(), Error> {
        let asked = self.trigger.annotations().get(RUN_NOW_ANNOTATION);
        let Some(id) = asked.filter(|asked| Some(*asked) != cursor.run_now.as_ref()) else { return Ok(()) };
        // On a new ledger, as before an import, the annotation is one that has already fired.
        if cursor.schedule.is_none() && self.trigger.status.is_some() {
            cursor.run_now = Some(id.clone());
            return Ok(());
        }
        let event = &default_event(&self.trigger.spec);
        let new = NewFiring { cause: FiringCause::Manual, id, event_type: "", event };
        if !matches!(self.ledger.add_firing(&self.stored, new).await?, Added::Full) {
            cursor.run_now = Some(id.clone());
        }
        Ok(())
    }

    async fn record_times(&self, cursor: &mut TriggerCursor, is_invalid: bool) -> Result<Option<i64>, Error> {
        let now = store::now();
        let is_running = !is_invalid && !self.is_held().await?;
        let schedule = self.trigger.spec.schedule.as_ref().filter(|_| is_running);
        // An edited or resumed schedule begins now. A new one begins at its creation, which the operator may have missed.
        let current = json!(schedule.map(|schedule| (&schedule.cron, &schedule.time_zone))).to_string();
        if cursor.schedule.as_ref() != Some(&current) {
            let is_new = cursor.schedule.is_none() && self.trigger.status.is_none();
            let created = self.trigger.creation_timestamp().filter(|_| is_new);
            cursor.scheduled_until = created.map_or(now, |time| time.0.as_millisecond());
            cursor.schedule = Some(current);
        }
        let Some(timetable) = schedule.and_then(|schedule| Timetable::parse(schedule).ok()) else { return Ok(None) };
        for time in timetable.between(cursor.scheduled_until, now) {
            let event = &timetable.event(time);
            let new = NewFiring { cause: FiringCause::Schedule, id: &time.to_string(), event_type: "", event };
            if matches!(self.ledger.add_firing(&self.stored, new).await?, Added::Full) {
                break;
            }
            cursor.scheduled_until = time;
        }
        Ok(timetable.next_after(now))
    }
}
