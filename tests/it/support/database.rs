//! A private Postgres database for one test.

use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor};

pub struct Database {
    admin_url: String,
    name: String,
}

impl Database {
    /// Returns `None` unless `TEST_POSTGRES_URL` names a Postgres server.
    pub fn create() -> Option<Self> {
        let admin_url = std::env::var("TEST_POSTGRES_URL").ok()?;
        let database = Self { admin_url, name: format!("test_{}", uuid::Uuid::now_v7().simple()) };
        database.execute(format!("CREATE DATABASE {}", database.name));
        Some(database)
    }

    pub fn url(&self) -> String {
        let mut url = reqwest::Url::parse(&self.admin_url).unwrap();
        url.set_path(&self.name);
        url.into()
    }

    fn execute(&self, sql: String) {
        execute(&self.admin_url, sql);
    }
}

pub fn execute(url: &str, sql: String) {
    sqlx::any::install_default_drivers();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let run = async {
        let mut conn = AnyConnection::connect(url).await?;
        conn.execute(AssertSqlSafe(sql)).await?;
        conn.close().await
    };
    runtime.block_on(run).unwrap();
}

impl Drop for Database {
    fn drop(&mut self) {
        self.execute(format!("DROP DATABASE {} WITH (FORCE)", self.name));
    }
}
