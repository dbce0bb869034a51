// Writes what a server component renders, in React's rows. A long text gets a row with its length in front.
import { renderToPipeableStream } from "react-server-dom-webpack/server.node";

const Article = async () => <article>{process.env.ARTICLE}</article>;
renderToPipeableStream(<Article />, {}).pipe(process.stdout);
