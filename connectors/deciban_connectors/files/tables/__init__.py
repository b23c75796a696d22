"""CSV, TSV and Parquet. DuckDB finds the layout and casts the cells; we refuse what is ambiguous."""
