"""Other tools' playbooks: one module for each form that `import` reads or `export` writes."""
