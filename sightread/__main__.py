from sightread.cli.main import main

main()
