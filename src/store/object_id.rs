//! The id of an object, and the paths that follow from it.

use serde::{Deserialize, Serialize};

/// Names an object's folder under `objects/`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ObjectId(pub String);

impl ObjectId {
    /// Returns the id of the object that lives as long as a job and holds the bulk of its result.
    pub fn of_job(job: &str) -> Self {
        Self(format!("job-{job}"))
    }

    pub fn folder(&self) -> String {
        format!("objects/{}", self.0)
    }

    /// Returns the path in the store of the object's file `name`.
    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.folder())
    }
}
