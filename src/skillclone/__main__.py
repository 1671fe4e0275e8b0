from skillclone.cli.main import main

main()
