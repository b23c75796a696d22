"""CSV, TSV and Parquet, through DuckDB. It finds the layout and casts the cells; we refuse what is ambiguous."""
