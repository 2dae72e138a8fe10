//! A private Postgres database for one test.

use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

pub struct Database {
    admin: String,
    name: String,
}

impl Database {
    /// `None` unless the tests were pointed at a Postgres server.
    pub fn create() -> Option<Self> {
        let admin = std::env::var("TEST_POSTGRES_URL").ok()?;
        let database = Self { admin, name: format!("test_{}", uuid::Uuid::now_v7().simple()) };
        database.execute(format!("CREATE DATABASE {}", database.name));
        Some(database)
    }

    pub fn url(&self) -> String {
        let mut url = reqwest::Url::parse(&self.admin).unwrap();
        url.set_path(&self.name);
        url.into()
    }

    fn execute(&self, sql: String) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime
            .block_on(async {
                PgConnection::connect(&self.admin).await?.execute(AssertSqlSafe(sql)).await
            })
            .unwrap();
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        self.execute(format!("DROP DATABASE {} WITH (FORCE)", self.name));
    }
}
