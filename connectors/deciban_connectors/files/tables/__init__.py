"""CSV, TSV and Parquet. DuckDB splits a file into cells; we decide what the cells mean."""
