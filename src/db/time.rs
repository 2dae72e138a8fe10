//! Times, which are stored as milliseconds and shown in RFC 3339.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Serialize, Serializer};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub struct Timestamp(pub(super) i64);

impl Timestamp {
    pub fn now() -> Self {
        Self::after(Duration::ZERO)
    }

    pub fn after(delay: Duration) -> Self {
        let since_epoch = (SystemTime::now() + delay).duration_since(UNIX_EPOCH);
        Self(since_epoch.unwrap_or_default().as_millis() as i64)
    }

    pub fn elapsed(self) -> Duration {
        Duration::from_millis((Self::now().0 - self.0).max(0) as u64)
    }

    pub fn unix_seconds(self) -> u64 {
        self.0 as u64 / 1000
    }
}

/// Shows the time for people to read: to the minute, or with `{:#}` to the second.
impl std::fmt::Display for Timestamp {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let time =
            humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(self.0 as u64))
                .to_string();
        write!(f, "{} {} UTC", &time[..10], &time[11..if f.alternate() { 19 } else { 16 }])
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&humantime::format_rfc3339_millis(
            UNIX_EPOCH + Duration::from_millis(self.0 as u64),
        ))
    }
}
