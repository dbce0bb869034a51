import { Suspense, use, useEffect, useId, useState } from "react";

const TABS = { Details: "Hammered from one sheet of copper.", Delivery: "Parcels leave on Tuesdays and Fridays." };

function Menu({ user }) {
  const [open, setOpen] = useState(false);
  const id = useId();
  return (
    <nav>
      <button aria-controls={id} aria-expanded={open} onClick={() => setOpen(!open)}>Account</button>
      <ul id={id} className={open ? "menu open" : "menu"}>
        <li>Signed in as {user} since {2019}</li>
        <li><a href="#orders">Your earlier orders</a></li>
      </ul>
    </nav>
  );
}

function Tabs({ count }) {
  const [current, setCurrent] = useState("Details");
  return (
    <section>
      {Object.keys(TABS).map((name) => <button key={name} onClick={() => setCurrent(name)}>{name}</button>)}
      {Object.entries(TABS).map(([name, text]) => <p key={name} hidden={name !== current}>{text}</p>)}
      <p style={{ display: current === "Delivery" ? "block" : "none" }}>Your parcel will hold {count} kettles.</p>
    </section>
  );
}

function Reviews({ reviews }) {
  const [all, setAll] = useState(false);
  return (
    <section>
      {use(reviews).map((review, index) => <p key={review} hidden={index > 0 && !all}>{review}</p>)}
      <button onClick={() => setAll(true)}>All reviews</button>
    </section>
  );
}

function Basket() {
  const [count, setCount] = useState(0);
  const [status, setStatus] = useState("Starting");
  useEffect(() => setStatus("Ready"), []);
  const order = async () => {
    const reply = await fetch("/basket", { method: "POST", body: new URLSearchParams({ count }) });
    setStatus((await reply.json()).status);
  };
  return (
    <>
      <Tabs count={count} />
      <button onClick={() => setCount(count + 1)}>Add one</button>
      <button onClick={order}>Keep basket</button>
      <p role="status">{status}</p>
    </>
  );
}

export const REVIEWS = ["It whistles in tune.", "The handle stays cool all day."];

export function App({ reviews }) {
  return (
    <html lang="en">
      <head>
        <title>Kettles</title>
        <style>{".menu { display: none } .menu.open { display: block }"}</style>
      </head>
      <body>
        <Menu user="Ada" />
        <main>
          <h1>Copper kettle</h1>
          <Basket />
          <Suspense fallback={<p>Loading the reviews</p>}><Reviews reviews={reviews} /></Suspense>
        </main>
      </body>
    </html>
  );
}
