from keepgate.cli import main

main()
