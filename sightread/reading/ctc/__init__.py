"""The compact reader: a small CTC network on straightened strips."""
