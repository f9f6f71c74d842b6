"""The agent under trial. `loading.load_target` turns whatever `target:` names into one async function."""
